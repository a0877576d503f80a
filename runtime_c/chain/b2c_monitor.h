/* The nodes to record. Barren ones are computed only for this, and only if they are wanted. */
#ifndef B2C_MONITOR_H
#define B2C_MONITOR_H

#include "plan/b2c_plan.h"

typedef enum { VALUE, SHARE_OF_DEVIANCE, REPLICATE, DEVIANCE, QUANTITY_COUNT } quantity;

typedef struct {
    quantity what;
    int cell, is_data;
} source;

struct b2c_monitor {
    b2c_arena arena, scratch;
    b2c_error_context on_error;
    B2C_LIST(b2c_node) nodes;
    B2C_LIST(source) sources;
    b2c_steps forward, deviance;
    int reads_summed_cells;
};

/* An unobserved censored cell adds the probability of its interval, as in OpenBUGS. */
static inline const b2c_kernel *deviance_kernel(const b2c_graph *graph, int node) {
    const b2c_statement *statement = b2c_statement_of(graph, node);
    if (statement->kind != B2C_STOCHASTIC || b2c_is_hidden(graph, statement->references->variable)) return NULL;
    if (graph->role[node] & B2C_IS_UNKNOWN && statement->censored.run) return &statement->censored;
    const b2c_cells cells = b2c_cells_of(graph, node, 0);
    for (int k = 0; k < cells.count; k++)
        if (cells.space->known[b2c_cell_at(&cells, k)]) return &statement->density;
    return NULL;
}

#endif
