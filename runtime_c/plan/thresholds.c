/* An observed dinterval, dround or step of a latent cell only confines that cell. If it does so between fixed ends,
 * those become the cell's own bounds, and the sampler has no more need of the observation. */
#include "plan/b2c_model.h"

/* The one unknown cell that a row reads, if it is the one that the row confines; otherwise -1. */
static int confined_cell(const b2c_graph *graph, int node) {
    int latent = -1;
    for (int column = 1; column < b2c_statement_of(graph, node)->column_count; column++) {
        const b2c_cells cells = b2c_cells_of(graph, node, column);
        if (!b2c_is_random(graph, cells.reference) || cells.reference->flags & B2C_INLINED) continue;
        for (int k = 0; k < cells.count; k++) {
            if (cells.space->known[b2c_cell_at(&cells, k)]) continue;
            if (latent >= 0 || !(cells.reference->flags & B2C_THRESHOLDED)) return -1;
            latent = cells.start;
        }
    }
    return latent;
}

void b2c_apply_thresholds(b2c_planner *planner) {
    b2c_graph *graph = &planner->model->graph;
    b2c_state state = {.low = graph->low, .high = graph->high};
    b2c_init_state(graph, planner->builder.scratch, &state);
    for (const b2c_table *table = graph->table; table != graph->table + graph->program->statement_count; table++)
        for (int node = table->first_node;
             table->statement->threshold.run && node < table->first_node + table->row_count; node++) {
            const int cell = graph->role[node] & B2C_IS_OBSERVED ? confined_cell(graph, node) : -1;
            const int prior = cell < 0 ? -1 : b2c_prior_of(graph, cell);
            if (prior < 0 || (graph->role[prior] & (B2C_IS_UNKNOWN | B2C_HAS_MOVING_BOUNDS)) != B2C_IS_UNKNOWN ||
                b2c_statement_of(graph, prior)->references->moving || b2c_is_discrete(graph, cell))
                continue;
            const double low = graph->low[cell], high = graph->high[cell];
            b2c_run_node(graph, &state, &table->statement->threshold, node);
            if (!graph->is_implied) graph->is_implied = B2C_NEW(graph->arena, unsigned char, graph->statement_of.count);
            if (!(graph->is_implied[node] =
                      graph->low[cell] < graph->high[cell])) /* it is left for the search for a start to refuse */
                graph->low[cell] = low, graph->high[cell] = high;
        }
}
