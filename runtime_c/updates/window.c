#include "updates/b2c_window.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_NUMBERS = 4000000, FEWEST_STATES = 12, MOST_STATES = 800, MOST_BENT = 64, PROPOSALS = 200 };

void b2c_save_unknowns(const b2c_chain *chain, double *values) {
    const b2c_rows *unknowns = &chain->model->unknowns;
    for (int k = 0; k < unknowns->count; k++) values[k] = chain->state.value[unknowns->column->cell[k]];
}

void b2c_restore_unknowns(b2c_chain *chain, const double *values) {
    b2c_scatter(chain->state.value, &chain->model->unknowns, 0, values);
    b2c_run_steps(&chain->model->refresh, &chain->state);
    b2c_forget_block(chain);
}

void b2c_open_window(b2c_window *window, b2c_chain *chain, int length) {
    const b2c_model *model = chain->model;
    const int room =
        model->block.size ? (int)fmin(MOST_STATES, fmax(FEWEST_STATES, MOST_NUMBERS / model->unknowns.count)) : 0;
    b2c_empty(&chain->window_pool);
    *window = (b2c_window){length, room ? length / room + 1 : 0, 0, NULL, NULL};
    window->states =
        B2C_NEW(&chain->window_pool, double, (size_t)(room < length ? room : length) * (size_t)model->unknowns.count);
    window->traces = B2C_NEW(&chain->window_pool, double, room ? (size_t)length * (size_t)model->watched.count : 0);
}

static double *state_at(const b2c_window *window, const b2c_chain *chain, int n) {
    return window->states + (size_t)n * (size_t)chain->model->unknowns.count;
}

void b2c_record(b2c_window *window, b2c_chain *chain, int iteration) {
    const b2c_ints *watched = &chain->model->watched;
    if (!window->thinning) return;
    if ((iteration + 1) % window->thinning == 0) b2c_save_unknowns(chain, state_at(window, chain, window->stored++));
    for (int k = 0; k < watched->count; k++)
        window->traces[k * window->length + iteration] = chain->state.value[watched->at[k]];
}

static int revisit(b2c_chain *chain, const double *state, double *gradient) {
    double sum = 0;
    b2c_restore_unknowns(chain, state);
    if (!b2c_locate_block(chain) || !isfinite(b2c_block_density(chain, chain->here.q, gradient))) return 0;
    for (int j = 0; j < chain->model->block.size; j++) sum += gradient[j] * gradient[j];
    return isfinite(sum);
}

/* A non-centred cell on the scale where it is about normal, and the cell's slope against that. */
static double unbounded(const b2c_chain *chain, int cell, double *slope) {
    const double x = chain->state.value[cell], low = chain->state.low[cell], high = chain->state.high[cell];
    *slope = low == -INFINITY ? 1 : high == INFINITY ? x - low : (x - low) * (high - x) / (high - low);
    return low == -INFINITY ? x : log(high == INFINITY ? x - low : (x - low) / (high - x));
}

/* What lies below a cell pulls on it by its adjoint. A straight line through that pull is a normal likelihood. */
static void fit_centring(const b2c_window *window, b2c_chain *chain) {
    const b2c_block_plan *block = &chain->model->block;
    struct moments {
        double x, pull, xx, x_pull;
    } *moments = B2C_NEW(&chain->scratch_pool, struct moments, block->non_centred.count);
    int count = 0;
    for (int n = 0; n < window->stored; n++) {
        if (!revisit(chain, state_at(window, chain, n), chain->there.gradient)) continue;
        const double share = 1.0 / ++count;
        b2c_find_pulls(chain);
        for (int k = 0; k < block->non_centred.count; k++) {
            const int cell = block->cell[block->non_centred.at[k]];
            double slope;
            const double dx = unbounded(chain, cell, &slope) - moments[k].x;
            const double dpull = slope * chain->state.adjoint[cell] - moments[k].pull;
            moments[k].x += share * dx, moments[k].pull += share * dpull;
            moments[k].xx += (1 - share) * dx * dx, moments[k].x_pull += (1 - share) * dx * dpull;
        }
    }
    for (int k = 0; count >= FEWEST_STATES / 2 && k < block->non_centred.count; k++) {
        const int cell = block->cell[block->non_centred.at[k]];
        const double slope = chain->is_centred ? 1e6 * count : fmax(0, -moments[k].x_pull);
        const double pull = moments[k].xx > 0 ? slope / moments[k].xx : 0;
        chain->state.pull[cell] = pull;
        chain->state.anchor[cell] = pull > 0 ? moments[k].pull + pull * moments[k].x : 0;
    }
}

/* Skewness is taken at less than its estimate, since a needless bend curves ridges that were straight. */
static void fit_bends(const b2c_window *window, b2c_chain *chain) {
    const b2c_rows *coordinates = &chain->model->block.bounded.coordinates;
    const int bent = coordinates->count < MOST_BENT ? coordinates->count : MOST_BENT;
    double *t = B2C_NEW(&chain->scratch_pool, double, bent * window->stored);
    int count = 0;
    for (int k = 0; k < bent; k++) b2c_fit_bend(chain, k, 0, 1, 0);
    for (int n = 0; n < window->stored; n++) {
        b2c_restore_unknowns(chain, state_at(window, chain, n));
        if (!b2c_locate_block(chain)) continue;
        for (int k = 0; k < bent; k++) t[k * window->stored + count] = chain->here.q[coordinates->column->cell[k]];
        count++;
    }
    for (int k = 0; k < bent && count >= 50; k++, t += window->stored) {
        double mean = 0, variance = 0, third = 0;
        for (int n = 0; n < count; n++) mean += t[n] / count;
        for (int n = 0; n < count; n++)
            variance += b2c_square(t[n] - mean) / count, third += b2c_square(t[n] - mean) * (t[n] - mean) / count;
        const double skewness = third / pow(variance, 1.5), doubt = 3 / sqrt(count);
        if (fabs(skewness) > doubt)
            b2c_fit_bend(chain, k, mean, sqrt(variance), skewness * sqrt(1 - b2c_square(doubt / skewness)));
    }
}

void b2c_fit_block(const b2c_window *window, b2c_chain *chain) {
    b2c_pool *scratch = &chain->scratch_pool;
    const size_t size = (size_t)chain->model->block.size;
    double *present = B2C_NEW(scratch, double, chain->model->unknowns.count);
    double *q = B2C_NEW(scratch, double, size *(size_t)window->stored),
           *gradients = B2C_NEW(scratch, double, size *(size_t)window->stored);
    size_t count = 0;
    b2c_save_unknowns(chain, present);
    if (chain->model->block.bounded.coordinates.count) fit_bends(window, chain);
    if (chain->model->block.non_centred.count) fit_centring(window, chain);
    for (int n = 0; n < window->stored; n++) {
        if (!revisit(chain, state_at(window, chain, n), chain->there.gradient)) continue;
        memcpy(q + count * size, chain->here.q, size * sizeof *q);
        memcpy(gradients + count++ * size, chain->there.gradient, size * sizeof *q);
    }
    if (count >= FEWEST_STATES / 2) b2c_fit_metric(chain, scratch, q, gradients, (int)count);
    b2c_restore_unknowns(chain, present);
    b2c_empty(scratch);
}

/* As if the trace were autoregressive, judged at the longest lag at which its correlation is still clear of noise. */
static double autocorrelation_time(const double *x, int length, double variance) {
    double time = 1;
    for (int lag = 1; 4 * lag < length; lag *= 2) {
        double jump = 0;
        for (int k = lag; k < length; k++) jump += b2c_square(x[k] - x[k - lag]);
        const double correlation = 1 - jump / (2 * variance * (length - lag));
        if (!(correlation > (lag == 1 ? 0 : 0.15 + 2 / sqrt(length)))) break;
        const double each = pow(fmin(correlation, 0.9999), 1.0 / lag);
        time = fmax(time, (1 + each) / (1 - each));
    }
    return time;
}

static int descending(const void *a, const void *b) {
    return (*(const double *)a < *(const double *)b) - (*(const double *)a > *(const double *)b);
}

/* A trial run seldom meets the states where an independence sampler sticks, but the gradient's draws do: they are
 * those of greatest weight. The wait at one is the reciprocal of its chance of being left. */
double b2c_jumping_time(const b2c_window *window, b2c_chain *chain) {
    b2c_pool *scratch = &chain->scratch_pool;
    double *present = B2C_NEW(scratch, double, chain->model->unknowns.count),
           *times = B2C_NEW(scratch, double, window->stored);
    double *weights = B2C_NEW(scratch, double, PROPOSALS), overall = 0, worst = 0;
    const int count = window->stored, tail = count / 20 + 1, is_conditional = chain->model->outside_work > 0;
    const int proposals = is_conditional ? 8 : PROPOSALS; /* with other cells moving, each state has its own target */
    b2c_save_unknowns(chain, present);
    for (int n = 0; n < count; n++) {
        double chance = 0;
        b2c_restore_unknowns(chain, state_at(window, chain, n));
        const double weight = b2c_locate_block(chain) ? b2c_weight_here(chain) : INFINITY;
        for (int k = 0; (!n || is_conditional) && k < proposals; k++) weights[k] = b2c_weight_proposed(chain);
#pragma omp simd reduction(+ : chance)
        for (int k = 0; k < proposals; k++)
            chance += weights[k] >= weight ? 1 : weights[k] < weight ? b2c_exp(weights[k] - weight) : 0;
        overall += (times[n] = 2 / (chance / proposals + 0.5 / chain->glide_period) - 1) / count;
    }
    qsort(times, (size_t)count, sizeof *times, descending);
    for (int n = 0; n < tail && n < count; n++) worst += times[n] / tail;
    b2c_restore_unknowns(chain, present);
    b2c_empty(scratch);
    const int is_too_few = count < (window->thinning > 1 ? FEWEST_STATES / 2 : 50); /* large models keep only a few */
    return is_too_few ? INFINITY : fmax(1, 0.4 * overall + 0.6 * worst);
}

/* A few wild draws must not decide the variance. */
static void clip_tails(double *x, int length, b2c_yardstick *yardstick) {
    enum { FEW = 40 };
    double few[FEW];
    if (!(yardstick->scale > 0)) {
        for (int k = 0; k < FEW; k++) few[k] = x[k * length / FEW];
        qsort(few, FEW, sizeof *few, descending);
        yardstick->centre = few[FEW / 2];
        yardstick->scale = 1.3 * (few[FEW / 10] - few[FEW - 1 - FEW / 10]);
    }
    const double low = yardstick->centre - yardstick->scale, high = yardstick->centre + yardstick->scale;
    for (int k = 0; k < length; k++) x[k] = x[k] < low ? low : x[k] > high ? high : x[k];
}

double b2c_worst_autocorrelation_time(const b2c_window *window, b2c_chain *chain, b2c_yardstick *yardsticks) {
    const b2c_graph *graph = &chain->model->graph;
    double worst = 1;
    if (window->length < 40) return INFINITY;
    for (int w = 0; w < chain->model->watched.count; w++) {
        const int cell = chain->model->watched.at[w], length = window->length;
        const int is_discrete = b2c_statement_of(graph, graph->space[1].stochastic[cell])->distribution->is_discrete;
        double *x = window->traces + w * length;
        for (int k = 0; !is_discrete && isfinite(graph->low[cell]) && graph->high[cell] == INFINITY && k < length; k++)
            x[k] = log(x[k] - graph->low[cell] + 1e-300);
        if (!is_discrete) clip_tails(x, length, &yardsticks[w]);
        for (int pass = 0; pass < 2; pass++) { /* the value, then its distance from the mean: a tail can mix worse */
            double mean = 0, variance = 0;
            for (int k = 0; k < length; k++) mean += x[k] / length;
            for (int k = 0; k < length; k++) variance += b2c_square(x[k] - mean) / length;
            /* A slow sampler sees only part of the posterior in a short trial. */
            double *seen = &yardsticks[w].variance[pass];
            *seen = fmax(variance, *seen);
            if (variance < 0.5 * *seen) variance = 0.7 * *seen;
            if (variance > 0) worst = fmax(worst, autocorrelation_time(x, length, variance));
            for (int k = 0; k < length; k++) x[k] = fabs(x[k] - mean);
        }
    }
    return worst;
}
