/* Appended to a model's C, to show what its updates take the density to be. */
#include <string.h>

#include "block/b2c_block.h"

#define PROBE __attribute__((visibility("default")))

PROBE int colour_count(b2c_chain *chain) { return chain->model->colours.count; }

PROBE int is_barren(b2c_chain *chain, const char *name, int offset) {
    const b2c_graph *graph = &chain->model->graph;
    const int cell = graph->storage[b2c_find_variable(graph, name, strlen(name))].start + offset;
    return !(graph->role[graph->space[B2C_RANDOM].stochastic[cell]] & B2C_IS_NEEDED);
}

/* Also brings the summed cells and the logical nodes up to date. */
PROBE double joint(b2c_chain *chain) {
    if (chain->is_forest_stale) b2c_redraw_forest(chain, &chain->rng);
    b2c_run_steps(&chain->model->refresh, &chain->state);
    return b2c_log_density(chain);
}

static int is_moved(int site, int parity) { return (site + parity) % 3 != 2; }

static double sum_of_terms(b2c_chain *chain, const b2c_colour *colour, int parity) {
    if (colour->count == 1) return b2c_sum_terms(&colour->terms, &chain->state);
    double total = 0, *by_site = memset(chain->scratch, 0, (size_t)colour->count * sizeof(double));
    for (const b2c_step *step = colour->terms.at; step != colour->terms.at + colour->terms.count; step++) {
        step->run(&chain->state, step->rows);
        for (int row = 0; row < step->rows->count; row++) chain->state.term[row] *= step->rows->weight[row];
        b2c_add(by_site, &step->owners, 0, chain->state.term);
    }
    for (int site = 0; site < colour->count; site++) total += is_moved(site, parity) ? by_site[site] : 0;
    return total;
}

static double basis(int b, double x) {
    const double values[] = {1 / (x * x), 1 / x, x, x * x, log(x), log1p(-x)};
    return values[b];
}

/* The change of each moved site's conditional from `before` to `after`, by coefficients or gradients found here. */
static double by_statistics(b2c_chain *chain, const b2c_colour *colour, const double *before, const double *after) {
    b2c_state *state = &chain->state;
    double *const planes[] = {state->inverse_square, state->inverse, state->linear,
                              state->square,         state->log,     state->log1m};
    const int method = colour->kind.method, bases = colour->kind.bases;
    double change = 0;
    for (int b = 0; b < 6; b++)
        if (bases >> b & 1) b2c_clear(planes[b], &colour->sums);
    if (method != B2C_CONJUGATE) b2c_clear(state->adjoint, &colour->sums);
    b2c_run_steps(&colour->terms, state);
    b2c_run_steps(&colour->backward, state);
    for (int k = 0; k < colour->cells.count; k++) {
        const int cell = colour->cells.column->cell[k];
        const double from = before[cell], to = after[cell];
        if (from == to) continue;
        for (int b = 0; b < 6; b++) change += bases >> b & 1 ? planes[b][cell] * (basis(b, to) - basis(b, from)) : 0;
        if (method == B2C_DIRICHLET) change += state->value[cell] * state->adjoint[cell] * log(to / from);
        if (method == B2C_NORMAL || method == B2C_WISHART) change += state->adjoint[cell] * (to - from);
    }
    for (int k = 0; method == B2C_WISHART && k < colour->normalisers.count; k++) {
        const int cell = colour->normalisers.at[k];
        change += state->adjoint[cell] * (after[cell] - before[cell]);
    }
    return change;
}

/* Give most sites of one colour the values that they have in another chain, and return the change in their full
 * conditionals. Statistics are averaged over the two ends, which is exact for the gradient of a quadratic. */
PROBE double move_colour(b2c_chain *chain, b2c_chain *other, int number) {
    const b2c_colour *colour = &chain->model->colours.at[number];
    const int parity = colour->count > 1 ? number : 0, has_statistics = b2c_update_of(&colour->kind)->input != B2C_DENSITIES;
    const size_t size = (size_t)chain->model->graph.space[B2C_RANDOM].size;
    double before[size], after[size], *value = chain->state.value;
    const double terms = has_statistics ? 0 : sum_of_terms(chain, colour, parity);
    memcpy(before, value, sizeof before);
    for (int k = 0; k < colour->cells.count; k++) {
        const int cell = colour->cells.column->cell[k];
        if (is_moved(k / colour->kind.size, parity)) value[cell] = other->state.value[cell];
    }
    b2c_run_steps(&colour->refresh, &chain->state);
    if (!has_statistics) return sum_of_terms(chain, colour, parity) - terms;
    memcpy(after, value, sizeof after);
    double change = 0;
    for (int end = 0; end < 2; end++) {
        memcpy(value, end ? after : before, sizeof before);
        change += by_statistics(chain, colour, before, after) / 2;
    }
    return change;
}
