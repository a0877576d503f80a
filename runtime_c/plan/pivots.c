/* Pivots: discrete parameters, such as indicators and change points, that other unknowns can hold in place.
 *
 * An unknown is held by a pivot if most of its factors, or its prior, read the pivot. It then fits the pivot's present
 * value, so that a Gibbs update may never change that value however probable the others are. */
#include "plan/b2c_model.h"

enum {
    MOST_PEERS = 1024, /* a statement with more discrete cells than this holds labels of observations, not parameters */
    MANY_FACTORS = 10  /* likewise a cell with fewer than this, unless its prior is fixed */
};

void b2c_find_held_cells(b2c_planner *planner, const b2c_site *pivot) {
    const b2c_model *model = planner->model;
    b2c_blanket *blanket = &planner->blanket;
    const int own = *b2c_cells_of_site(model, pivot);
    b2c_ints *cells = &blanket->ancestors;
    b2c_find_blanket(blanket, &own, 1);
    b2c_find_ancestors(blanket, blanket->factors.at, blanket->factors.count, B2C_LIVE);
    int kept = 0;
    for (const int *cell = cells->at; cell != cells->at + cells->count; cell++)
        if (planner->site_of[*cell] >= 0 &&
            model->sites.at[planner->site_of[*cell]].factor_count <= 2 * pivot->factor_count)
            cells->at[kept++] = *cell;
    cells->count = kept;
    b2c_push_targets(&model->graph, blanket->arena, &blanket->factors, cells);
    b2c_sort_distinct(blanket->arena, cells);
    kept = 0;
    for (const int *cell = cells->at; cell != cells->at + cells->count; cell++)
        if (planner->site_of[*cell] >= 0 && !b2c_is_discrete(&model->graph, *cell)) cells->at[kept++] = *cell;
    cells->count = kept;
}

void b2c_find_pivots(b2c_planner *planner) {
    const b2c_model *model = planner->model;
    for (b2c_site *site = model->sites.at; site != model->sites.at + model->sites.count; site++) {
        const b2c_kind *kind = &site->kind;
        if (!kind->is_discrete || kind->constraint || site->is_uniform_count ||
            model->graph.table[kind->statement].row_count > MOST_PEERS ||
            (!kind->is_top_level && site->factor_count < MANY_FACTORS))
            continue;
        b2c_find_held_cells(planner, site);
        site->is_pivot = planner->blanket.ancestors.count > 0;
    }
}
