/* Appended to a model's C, to show what its updates take the density to be. */
#include <string.h>

#include "chain/b2c_chain.h"
#include "target/marginal/b2c_marginal.h"

#define PROBE __attribute__((visibility("default")))

PROBE int colour_count(b2c_chain *chain) { return chain->context.model->colours.count; }

PROBE int is_barren(b2c_chain *chain, const char *name, int offset) {
    const b2c_graph *graph = &chain->context.model->graph;
    const int cell = graph->storage[b2c_find_variable(graph, name, strlen(name))].start + offset;
    return !(graph->role[graph->space[B2C_RANDOM].stochastic[cell]] & B2C_IS_NEEDED);
}

/* Also brings the marginalised cells and the logical nodes up to date. */
PROBE double joint(b2c_chain *chain) {
    b2c_complete(&chain->context);
    b2c_refresh_all(&chain->context);
    return b2c_sum_terms(&chain->context.model->density, &chain->context.workspace);
}

/* The same less constants, as the moves that jump compare it. */
PROBE double log_kernel(b2c_chain *chain) { return b2c_log_joint(&chain->context); }

static int is_moved(int site, int parity) { return (site + parity) % 3 != 2; }

static double sum_of_terms(b2c_chain *chain, const b2c_colour *colour, int parity) {
    if (colour->count == 1) return b2c_sum_terms(&colour->terms, &chain->context.workspace);
    double total = 0, *by_site = B2C_NEW(&chain->scratch, double, b2c_spare_length(colour) + (size_t)colour->count);
    for (const b2c_step *step = colour->terms.at; step != colour->terms.at + colour->terms.count; step++) {
        step->run(&chain->context.workspace, step->rows);
        for (int row = 0; row < step->rows->count; row++) chain->context.workspace.term[row] *= step->rows->weight[row];
        b2c_add(by_site, &step->owners, 0, chain->context.workspace.term);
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
    b2c_state *state = &chain->context.workspace;
    double *const planes[] = {state->inverse_square, state->inverse, state->linear,
                              state->square,         state->log,     state->log1m};
    const int has_gradients = colour->update->input == B2C_GRADIENTS, constraint = colour->kind.constraint,
              bases = colour->kind.bases;
    double change = 0;
    for (int b = 0; b < 6; b++)
        if (bases >> b & 1) b2c_clear(planes[b], &colour->sums);
    if (has_gradients) b2c_clear(state->adjoint, &colour->sums);
    b2c_run_steps(&colour->terms, state);
    b2c_run_steps(&colour->backward, state);
    for (int k = 0; k < colour->cells.count; k++) {
        const int cell = colour->cells.column->cell[k];
        const double from = before[cell], to = after[cell];
        if (from == to) continue;
        for (int b = 0; b < 6; b++) change += bases >> b & 1 ? planes[b][cell] * (basis(b, to) - basis(b, from)) : 0;
        if (has_gradients && constraint == B2C_SIMPLEX)
            change += state->value[cell] * state->adjoint[cell] * log(to / from);
        if (has_gradients && constraint != B2C_SIMPLEX) change += state->adjoint[cell] * (to - from);
    }
    for (int k = 0; k < colour->normalisers.count; k++) {
        const int cell = colour->normalisers.at[k];
        change += state->adjoint[cell] * (after[cell] - before[cell]);
    }
    return change;
}

/* Give most sites of one colour the values that they have in another chain, and return the change in their full
 * conditionals. Statistics are averaged over the two ends, which is exact for the gradient of a quadratic. */
PROBE double move_colour(b2c_chain *chain, b2c_chain *other, int number) {
    const b2c_colour *colour = &chain->context.model->colours.at[number];
    const int parity = colour->count > 1 ? number : 0, has_statistics = colour->update->input != B2C_DENSITIES;
    const size_t size = (size_t)chain->context.model->graph.space[B2C_RANDOM].size;
    double before[size], after[size], *value = chain->context.workspace.value;
    const double terms = has_statistics ? 0 : sum_of_terms(chain, colour, parity);
    memcpy(before, value, sizeof before);
    for (int k = 0; k < colour->cells.count; k++) {
        const int cell = colour->cells.column->cell[k];
        if (is_moved(k / colour->kind.size, parity)) value[cell] = other->context.workspace.value[cell];
    }
    b2c_run_steps(&colour->refresh, &chain->context.workspace);
    if (!has_statistics) return sum_of_terms(chain, colour, parity) - terms;
    memcpy(after, value, sizeof after);
    double change = 0;
    for (int end = 0; end < 2; end++) {
        memcpy(value, end ? after : before, sizeof before);
        change += by_statistics(chain, colour, before, after) / 2;
    }
    return change;
}
