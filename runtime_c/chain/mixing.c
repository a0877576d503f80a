/* How well a window mixed, or an independence sampler would have: the iterations for one effective draw. */
#include <stdlib.h>

#include "chain/b2c_window.h"

enum { PROPOSALS = 200 };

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
    b2c_arena *scratch = &chain->scratch_arena;
    double *present = B2C_NEW(scratch, double, chain->model->unknowns.count),
           *times = B2C_NEW(scratch, double, window->stored);
    double *weights = B2C_NEW(scratch, double, PROPOSALS), overall = 0, worst = 0;
    const int count = window->stored, tail = count / 20 + 1, is_conditional = chain->model->outside_work > 0;
    const int proposals = is_conditional ? 8 : PROPOSALS; /* with other cells moving, each state has its own target */
    b2c_save_unknowns(chain, present);
    for (int n = 0; n < count; n++) {
        double chance = 0;
        b2c_restore_unknowns(chain, b2c_state_at(window, chain, n));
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
    const int is_too_few = count < (window->thinning > 1 ? B2C_FEWEST_STATES : 50); /* large models keep only a few */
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
        const int is_discrete =
            b2c_statement_of(graph, graph->space[B2C_RANDOM].stochastic[cell])->distribution->is_discrete;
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
