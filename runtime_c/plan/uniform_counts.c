/* A population's first size is often given a categorical prior with equal weights, for want of a discrete uniform
 * distribution. It is a count like those that follow from it, so it moves as they do. */
#include "plan/b2c_sites.h"

enum { FEW_CATEGORIES = 16 }; /* which are better enumerated */

/* The first and last categories with any weight. Returns 0 unless all between them have the same. */
static int find_flat_range(const b2c_cells *weights, int *first, int *last) {
    const double *value = weights->space->value;
    for (*first = 1; *first < weights->count && !value[b2c_cell_at(weights, *first - 1)];) ++*first;
    for (*last = weights->count; *last > *first && !value[b2c_cell_at(weights, *last - 1)];) --*last;
    for (int k = *first; k < *last; k++)
        if (value[b2c_cell_at(weights, k)] != value[b2c_cell_at(weights, k - 1)]) return 0;
    return 1;
}

int b2c_take_as_count(b2c_planner *planner, int cell) {
    b2c_graph *graph = &planner->model->graph;
    const b2c_blanket *blanket = &planner->blanket;
    const int node = b2c_prior_of(graph, cell);
    const b2c_statement *statement = b2c_statement_of(graph, node);
    /* A cell that many rows read may be a change point, whose modes only enumeration can cross. */
    if (!(statement->flags & B2C_UNORDERED) || !statement->place_count.run || blanket->factors.count > FEW_CATEGORIES ||
        blanket->any_flags & B2C_INDEXING)
        return 0;
    for (int column = 1, first, last; column < statement->column_count; column++) {
        if (!statement->references[column].moving) continue;
        const b2c_cells weights = b2c_cells_of(graph, node, column);
        if (weights.count != graph->high[cell] || !find_flat_range(&weights, &first, &last)) continue;
        if (last - first <= FEW_CATEGORIES) return 0;
        graph->low[cell] = first, graph->high[cell] = last;
        return 1;
    }
    return 0;
}
