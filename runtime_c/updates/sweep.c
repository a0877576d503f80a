/* The sweep. All the sites of a colour are updated at once, so each evaluation is one pass over their rows. */
#include <string.h>

#include "updates/b2c_chain.h"

static void count_illegal(b2c_chain *chain, const b2c_colour *colour) {
    for (const b2c_step *step = colour->terms.at; step != colour->terms.at + colour->terms.count; step++) {
        int found = 0;
        step->run(&chain->state, step->rows);
        for (int row = 0; row < step->rows->count; row++) found |= isnan(chain->state.term[row]);
        chain->illegal[step->statement] += found;
    }
}

void b2c_full_conditionals(b2c_chain *chain, const b2c_colour *colour, double *total) {
    b2c_state *state = &chain->state;
    if (colour->count == 1) {
        *total = b2c_sum_terms(&colour->terms, state);
    } else {
        memset(total, 0, (size_t)colour->count * sizeof *total);
        for (const b2c_step *step = colour->terms.at; step != colour->terms.at + colour->terms.count; step++) {
            const int lanes = b2c_lanes(step->rows);
            const double *weight = step->rows->weight;
            double *term = state->term;
            step->run(state, step->rows);
#pragma omp simd
            for (int row = 0; row < lanes; row++) term[row] *= weight[row];
            b2c_add(total, &step->owners, 0, term);
        }
    }
}

static void evaluate(b2c_chain *chain, const b2c_colour *colour, double *total) {
    int has_nan = 0;
    b2c_full_conditionals(chain, colour, total);
    if (!chain->is_adapted || colour->kind.is_discrete || colour->kind.constraint) return;
    for (int k = 0; k < colour->count; k++) has_nan |= isnan(total[k]);
    if (has_nan) count_illegal(chain, colour);
}

static void refresh(b2c_chain *chain, const b2c_colour *colour) { b2c_run_steps(&colour->refresh, &chain->state); }
static size_t padded(const b2c_colour *colour) {
    return ((size_t)colour->count + 2 * B2C_LANES - 1) & ~(size_t)(B2C_LANES - 1);
}

/* A scale is about 2.4 standard deviations, the best step for Metropolis. */
void b2c_learn_scale(const b2c_chain *chain, double *scale, double move) {
    if (chain->is_adapting && isfinite(move))
        *scale += (chain->is_cautious ? 0.3 : 0.04) * (fmax(2.2 * fabs(move), 1e-100) - *scale);
}

static void enumerate(b2c_chain *chain, const b2c_colour *colour) {
    const int count = colour->count, *cells = colour->cells.column->cell, lanes = b2c_lanes(&colour->cells);
    const size_t stride = padded(colour);
    const double *low = chain->state.low, *high = chain->state.high;
    double *value = chain->state.value, *top = chain->scratch, *sum = top + stride, *choice = sum + stride;
    double *before = choice + stride, *table = before + stride;
    for (int k = 0; k < count; k++) before[k] = value[cells[k]], top[k] = -INFINITY, sum[k] = choice[k] = 0;
    for (int s = 0; s < colour->states; s++) {
        double *row = table + (size_t)s * stride;
        for (int k = 0; k < count; k++) value[cells[k]] = ceil(low[cells[k]]) + s;
        refresh(chain, colour);
        evaluate(chain, colour, row);
        for (int k = 0; k < count; k++) {
            row[k] = ((value[cells[k]] <= high[cells[k]]) & (row[k] < INFINITY)) ? row[k] : -INFINITY;
            top[k] = row[k] > top[k] ? row[k] : top[k];
        }
    }
    for (double *row = table; row != table + (size_t)colour->states * stride; row += stride) {
#pragma omp simd
        for (int k = 0; k < lanes; k++) row[k] = sum[k] += b2c_exp(row[k] - top[k]);
    }
    b2c_uniforms(&chain->rng, top, count);
    for (double *row = table; row != table + (size_t)colour->states * stride; row += stride) {
#pragma omp simd
        for (int k = 0; k < lanes; k++) choice[k] += row[k] < top[k] * sum[k] ? 1 : 0;
    }
    for (int k = 0; k < count; k++) value[cells[k]] = sum[k] > 0 ? ceil(low[cells[k]]) + choice[k] : before[k];
}

/* A lone site gains nothing from vector loops. Its present value goes first, as the logical nodes have that already.
 * Constraints are tried only on a value that is drawn: if they forbid it, another is drawn from the rest. */
static void enumerate_one(b2c_chain *chain, const b2c_colour *colour) {
    double *const x = chain->state.value + *colour->cells.column->cell, *weights = chain->scratch, top = -INFINITY;
    const double before = *x, low = ceil(chain->state.low[*colour->cells.column->cell]);
    const int first = (int)fmin(fmax(before - low, 0), colour->states - 1);
    double refreshed = before;
    for (int turn = 0, s = first; turn < colour->states; turn++, s = s + 1 < colour->states ? s + 1 : 0) {
        *x = low + s;
        if (*x != refreshed && !colour->constraints.count) refresh(chain, colour), refreshed = *x;
        const double log_density = b2c_sum_terms(&colour->terms, &chain->state);
        weights[s] = log_density < INFINITY ? log_density : -INFINITY;
        top = weights[s] > top ? weights[s] : top;
    }
    for (int s = 0; s < colour->states; s++) weights[s] = weights[s] == top ? top > -INFINITY : exp(weights[s] - top);
    for (;;) {
        const int choice = b2c_draw_category(&chain->rng, weights, colour->states);
        *x = choice < 0 ? before : low + choice;
        if (*x != refreshed) refresh(chain, colour), refreshed = *x;
        if (*x == before || isfinite(b2c_sum_terms(&colour->constraints, &chain->state))) return;
        weights[choice] = 0;
    }
}

static void metropolis(b2c_chain *chain, const b2c_colour *colour) {
    const int count = colour->count, *cells = colour->cells.column->cell, lanes = b2c_lanes(&colour->cells);
    const size_t stride = padded(colour);
    const double *low = chain->state.low, *high = chain->state.high, gain = 1 / sqrt(16 + chain->adaptations);
    double *value = chain->state.value, *scale = b2c_scales_of(chain, colour), *now = chain->scratch,
           *then = now + stride;
    double *move = then + stride, *before = move + stride, *after = before + stride, *chance = after + stride;
    evaluate(chain, colour, now);
    b2c_normals(&chain->rng, move, count);
    for (int k = 0; k < count; k++) before[k] = value[cells[k]], move[k] *= scale[k], after[k] = before[k] + move[k];
    if (colour->kind.is_on_log_scale) {
#pragma omp simd
        for (int k = 0; k < lanes; k++) after[k] = before[k] * b2c_exp(move[k]), now[k] -= move[k];
    }
    for (int k = 0; k < count; k++) {
        const int is_inside = after[k] > low[cells[k]] && after[k] < high[cells[k]];
        value[cells[k]] = is_inside ? after[k] : before[k];
        now[k] = is_inside ? now[k] : INFINITY;
    }
    refresh(chain, colour);
    evaluate(chain, colour, then);
#pragma omp simd
    for (int k = 0; k < lanes; k++) {
        const double log_ratio = ((then[k] < INFINITY) & (then[k] > -INFINITY)) ? then[k] - now[k] : -INFINITY;
        chance[k] = b2c_exp(log_ratio < 0 ? log_ratio : 0);
    }
    b2c_uniforms(&chain->rng, move, count);
    b2c_tally *tally = &chain->tallies[colour - chain->model->colours.at];
    double accepted = 0;
    for (int k = 0; k < count; k++) value[cells[k]] = move[k] < chance[k] ? after[k] : before[k], accepted += chance[k];
    tally->tried += count;
    tally->accepted += accepted;
    for (int k = 0; chain->is_adapting && !colour->sites->scale && k < count; k++)
        scale[k] *= 1 + gain * (chance[k] - 0.44);
}

static double put(double *value, const b2c_walker *walker, double t) {
    value[walker->cell] = walker->is_on_log_scale ? exp(t) : t;
    if (walker->partner >= 0) value[walker->partner] = isnan(walker->total) ? t : walker->total - t;
    return t;
}

/* Two cells at random of a vector with a fixed total; or one of a symmetric matrix, with its mirror image. */
static void pick_pair(b2c_chain *chain, const b2c_colour *colour, const int *cells, b2c_walker *walker, double *width) {
    const int size = colour->kind.size, first = (int)(b2c_uniform(&chain->rng) * size);
    const double *value = chain->state.value;
    walker->cell = cells[first];
    if (colour->kind.constraint == B2C_SYMMETRIC) {
        const int n = (int)(sqrt(size) + 0.5), i = first / n, j = first % n;
        walker->is_on_log_scale = i == j;
        walker->partner = i == j ? -1 : cells[j * n + i];
        *width = i == j ? 1 : sqrt(value[cells[i * n + i]] * value[cells[j * n + j]]);
        return;
    }
    walker->partner = cells[(first + 1 + (int)(b2c_uniform(&chain->rng) * (size - 1))) % size];
    walker->total = value[walker->cell] + value[walker->partner];
    const int is_pinned =
        colour->kind.constraint == B2C_SIMPLEX && (value[walker->cell] == 0 || value[walker->partner] == 0);
    walker->is_done = size == 1 || is_pinned;
}

/* A censored cell whose bounds have moved past it starts again just inside them. */
static void move_inside_bounds(b2c_chain *chain, const b2c_colour *colour) {
    double *value = chain->state.value;
    int has_moved = 0;
    for (int k = 0; k < colour->cells.count; k++) {
        const int cell = colour->cells.column->cell[k];
        const double low = chain->state.low[cell], high = chain->state.high[cell];
        if (!(value[cell] < low || value[cell] > high) || !(low <= high)) continue;
        const double depth =
            fmin(b2c_scales_of(chain, colour)[k / colour->kind.size], high - low) * b2c_uniform(&chain->rng);
        if (colour->kind.is_discrete)
            value[cell] = value[cell] < low ? ceil(low) : floor(high);
        else
            value[cell] = value[cell] < low ? low + depth : high - depth;
        has_moved = 1;
    }
    if (has_moved) refresh(chain, colour);
}

static void slice(b2c_chain *chain, const b2c_colour *colour) {
    const b2c_kind *kind = &colour->kind;
    const double *lows = chain->state.low, *highs = chain->state.high;
    double *value = chain->state.value, *scale = b2c_scales_of(chain, colour), *total = chain->scratch,
           *point = total + padded(colour);
    int left = 0;
    evaluate(chain, colour, total);
    for (int k = 0; k < colour->count; k++) {
        const int *cells = colour->cells.column->cell + (size_t)k * (size_t)kind->size;
        b2c_walker *walker = &chain->walkers[k];
        double width = fmax(1.4 * scale[k], 2 * kind->is_discrete);
        walker->cell = *cells, walker->partner = -1, walker->total = NAN, walker->is_done = 0;
        walker->is_on_log_scale = kind->is_on_log_scale && value[*cells] > 0;
        if (kind->method == B2C_PAIRS) pick_pair(chain, colour, cells, walker, &width);
        if (walker->is_done) continue;
        /* Early on, some very wide slices get a cell out of a poor local mode. */
        if (chain->is_cautious && !walker->is_on_log_scale && !kind->constraint && b2c_uniform(&chain->rng) < 0.2)
            width *= 1000;
        double low = lows[walker->cell], high = highs[walker->cell];
        if (!isnan(walker->total))
            low = fmax(low, walker->total - highs[walker->partner]),
            high = fmin(high, walker->total - lows[walker->partner]);
        if (kind->is_discrete) low = ceil(low), high = floor(high);
        walker->start = value[walker->cell];
        if (walker->is_on_log_scale)
            walker->start = log(walker->start), low = log(fmax(low, B2C_SMALLEST_DRAW)), high = INFINITY;
        const double here = total[k] + (walker->is_on_log_scale ? walker->start : 0);
        point[k] =
            put(value, walker,
                b2c_slice_begin(&walker->slice, &chain->rng, walker->start, here, width, low, high, kind->is_discrete));
        left++;
    }
    while (left) {
        refresh(chain, colour);
        evaluate(chain, colour, total);
        for (int k = 0; k < colour->count; k++) {
            b2c_walker *walker = &chain->walkers[k];
            if (walker->is_done) continue;
            walker->is_done = b2c_slice_next(&walker->slice, &chain->rng,
                                             total[k] + (walker->is_on_log_scale ? point[k] : 0), &point[k]);
            put(value, walker, point[k]);
            if (walker->is_done && !colour->sites->scale) b2c_learn_scale(chain, &scale[k], point[k] - walker->start);
            left -= walker->is_done;
        }
    }
}

static void adaptive_rejection(b2c_chain *chain, const b2c_colour *colour) {
    const int *cells = colour->cells.column->cell;
    double *value = chain->state.value, *scale = b2c_scales_of(chain, colour), *total = chain->scratch;
    int has_given_up = 0;
    evaluate(chain, colour, total);
    for (int k = 0; k < colour->count; k++) {
        const double low = chain->state.low[cells[k]], high = chain->state.high[cells[k]];
        chain->walkers[k].start = value[cells[k]];
        chain->walkers[k].is_done = 0;
        value[cells[k]] =
            b2c_ars_begin(&chain->envelopes[k], &chain->rng, value[cells[k]], total[k], scale[k] / 2.4, low, high);
    }
    for (int left = colour->count; left;) {
        refresh(chain, colour);
        evaluate(chain, colour, total);
        for (int k = 0; k < colour->count; k++) {
            if (chain->walkers[k].is_done) continue;
            const int status = b2c_ars_next(&chain->envelopes[k], &chain->rng, total[k], &value[cells[k]]);
            if (status > 0) b2c_learn_scale(chain, &scale[k], value[cells[k]] - chain->walkers[k].start);
            has_given_up |= status < 0;
            left -= chain->walkers[k].is_done = status != 0;
        }
    }
    if (has_given_up) refresh(chain, colour), slice(chain, colour);
}

static void update(b2c_chain *chain, const b2c_colour *colour) {
    const b2c_method method = (b2c_method)colour->kind.method;
    if (colour->bounds.count) b2c_run_steps(&colour->bounds, &chain->state), move_inside_bounds(chain, colour);
    if (method == B2C_ENUMERATION && colour->count == 1) {
        enumerate_one(chain, colour);
        return;
    }
    switch (chain->is_cautious && (method == B2C_ARS || method == B2C_METROPOLIS) ? B2C_SLICE : method) {
    case B2C_CONJUGATE: b2c_draw_conjugate(chain, colour); break;
    case B2C_NORMAL: b2c_draw_normal(chain, colour); break;
    case B2C_DIRICHLET:
    case B2C_WISHART: b2c_draw_constrained(chain, colour); break;
    case B2C_ENUMERATION: enumerate(chain, colour); break;
    case B2C_ARS: adaptive_rejection(chain, colour); break;
    case B2C_METROPOLIS: metropolis(chain, colour); break;
    default:
        for (int round = 0; round < colour->kind.size; round++) {
            if (round) refresh(chain, colour);
            slice(chain, colour);
        }
    }
    refresh(chain, colour);
}

/* Each site of a crowd costs a pass over all its rows. While the block moves them all, a few at random will do. */
static void update_in_turn(b2c_chain *chain, const b2c_colour *crowd) {
    const int skims = chain->skims_crowds && crowd->kind.is_in_block;
    b2c_column column = {0};
    b2c_colour one = *crowd;
    one.count = 1;
    one.cells = (b2c_rows){1, &column, NULL};
    for (int turn = 0; turn < (skims ? B2C_SKIMMED : crowd->count); turn++) {
        const int k = skims ? (int)(b2c_uniform(&chain->rng) * crowd->count) : turn;
        one.sites = crowd->sites + k;
        column.cell = crowd->cells.column->cell + k;
        update(chain, &one);
    }
}

void b2c_sweep(b2c_chain *chain, int is_whole) {
    const b2c_model *model = chain->model;
    for (const b2c_colour *colour = model->colours.at; colour != model->colours.at + model->colours.count; colour++)
        if (is_whole || !(colour->kind.is_in_block || colour->kind.is_summed))
            (b2c_takes_turns(&colour->kind) ? update_in_turn : update)(chain, colour);
    chain->adaptations += chain->is_adapting && !chain->is_cautious;
    b2c_forget_block(chain);
}
