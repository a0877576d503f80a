/* A discrete cell, drawn from its full conditional at every one of its values. */
#include "moves/gibbs/b2c_sweeper.h"

enum {
    MOST_ENUMERATED = 32,
    SHARPNESS = 1000,
    MOST_CATEGORIES = 4096 /* categories have no order for a slice to follow */
};

static b2c_applicability applies(const b2c_site_facts *site) {
    const double states = floor(site->high) - ceil(site->low) + 1;
    if (!site->kind->is_discrete || !(states <= MOST_CATEGORIES)) return B2C_NEVER;
    const int is_unordered = b2c_statement_of(site->blanket->graph, site->node)->flags & B2C_UNORDERED;
    return states <= MOST_ENUMERATED || (is_unordered && !site->is_uniform_count) ? B2C_BY_DEFAULT : B2C_IF_ASKED;
}

static b2c_effort effort(const b2c_colour *colour) {
    return (b2c_effort){colour->states, 12.0 * colour->states, (size_t)colour->states * sizeof(double)};
}

/* Each possible value is weighed by its data alone, and so sharply that the best is all but sure to be taken. */
static void sharpen(b2c_sweeper *sweep, const b2c_colour *colour, double *log_weights, double *spare) {
    b2c_colour without_prior = *colour;
    without_prior.terms = colour->likelihood;
    b2c_full_conditionals(sweep->state, &without_prior, spare);
    for (int k = 0; k < colour->count; k++)
        if (isfinite(log_weights[k])) log_weights[k] = SHARPNESS * spare[k];
}

static void enumerate(b2c_sweeper *sweep, const b2c_colour *colour) {
    const int count = colour->count, *cells = colour->cells.column->cell, lanes = b2c_lanes(&colour->cells);
    const size_t stride = b2c_spare_length(colour);
    const double *low = sweep->state->low, *high = sweep->state->high;
    double *value = sweep->state->value, *table = b2c_records_of(sweep, colour);
    double *top = b2c_spare(sweep, colour, 0), *sum = b2c_spare(sweep, colour, 1);
    double *choice = b2c_spare(sweep, colour, 2), *before = b2c_spare(sweep, colour, 3);
    for (int k = 0; k < count; k++) before[k] = value[cells[k]], top[k] = -INFINITY, sum[k] = choice[k] = 0;
    for (int s = 0; s < colour->states; s++) {
        double *row = table + (size_t)s * stride;
        for (int k = 0; k < count; k++) value[cells[k]] = ceil(low[cells[k]]) + s;
        b2c_refresh(sweep, colour);
        b2c_judge_proposals(sweep, colour, row);
        if (sweep->phase == B2C_CLASSIFYING) sharpen(sweep, colour, row, b2c_spare(sweep, colour, 4));
        for (int k = 0; k < count; k++) {
            row[k] = ((value[cells[k]] <= high[cells[k]]) & (row[k] < INFINITY)) ? row[k] : -INFINITY;
            top[k] = row[k] > top[k] ? row[k] : top[k];
        }
    }
    for (double *row = table; row != table + (size_t)colour->states * stride; row += stride) {
#pragma omp simd
        for (int k = 0; k < lanes; k++) row[k] = sum[k] += b2c_exp(row[k] - top[k]);
    }
    b2c_uniforms(sweep->rng, top, count);
    for (double *row = table; row != table + (size_t)colour->states * stride; row += stride) {
#pragma omp simd
        for (int k = 0; k < lanes; k++) choice[k] += row[k] < top[k] * sum[k] ? 1 : 0;
    }
    for (int k = 0; k < count; k++) value[cells[k]] = sum[k] > 0 ? ceil(low[cells[k]]) + choice[k] : before[k];
    b2c_refresh(sweep, colour);
}

/* A lone site gains nothing from vector loops. Its present value goes first, as the logical nodes have that already.
 * Constraints are tried only on a value that is drawn: if they forbid it, another is drawn from the rest. */
static void enumerate_one(b2c_sweeper *sweep, const b2c_colour *colour) {
    double *const x = sweep->state->value + *colour->cells.column->cell, *weights = b2c_records_of(sweep, colour);
    double top = -INFINITY;
    const double before = *x, low = ceil(sweep->state->low[*colour->cells.column->cell]);
    const int first = (int)fmin(fmax(before - low, 0), colour->states - 1);
    double refreshed = before;
    for (int turn = 0, s = first; turn < colour->states; turn++, s = s + 1 < colour->states ? s + 1 : 0) {
        *x = low + s;
        if (*x != refreshed && !colour->constraints.count) b2c_refresh(sweep, colour), refreshed = *x;
        const double log_density = b2c_sum_terms(&colour->terms, sweep->state);
        weights[s] = log_density < INFINITY ? log_density : -INFINITY;
        top = weights[s] > top ? weights[s] : top;
    }
    for (int s = 0; s < colour->states; s++) weights[s] = weights[s] == top ? top > -INFINITY : exp(weights[s] - top);
    for (;;) {
        const int choice = b2c_draw_category(sweep->rng, weights, colour->states);
        *x = choice < 0 ? before : low + choice;
        if (*x != refreshed) b2c_refresh(sweep, colour), refreshed = *x;
        if (*x == before || isfinite(b2c_sum_terms(&colour->constraints, sweep->state))) return;
        weights[choice] = 0;
    }
}

static void draw(b2c_sweeper *sweep, const b2c_colour *colour) {
    (colour->count == 1 ? enumerate_one : enumerate)(sweep, colour);
}

const b2c_update b2c_enumeration_update = {
    .word = "enumeration",
    .name = "enumeration",
    .reason = "it has a short list of values",
    .refusal = "it does not have a short list of values",
    .takes = B2C_ONE_CELL,
    .applies = applies,
    .refreshes = 1,
    .defers_constraints = 1,
    .classifies = 1,
    .effort = effort,
    .draw = draw,
};
