/* A count that is seen only through binomial samples of it, as in an N-mixture (Royle 2004).
 *
 * Under a Poisson, negative binomial or binomial prior, the ratio of successive terms is a rational function of the
 * count (Panjer 1981; Meehan, Michel and Rue 2020). With N = least + k, it is
 *
 *     (a + b k) / (N + 1)  times  c  times the product over samples y of  (N + 1) / (N + 1 - y).
 *
 * The rows at the first two or three values give a, b and c. The series is summed until its tail is below rounding
 * error, so there is no cap on the count to choose. */
#include "target/marginal/b2c_gate.h"

enum { CHILDREN_0, CHILDREN_1, PRIOR_0, PRIOR_1, PRIOR_2 }; /* the inputs; a Poisson has no need of the last */
enum { LEAST, FIRST_SAMPLE };                               /* the parameters */
enum {
    MOST_TERMS = 1 << 14, /* beyond this the target is out of reach, and other moves serve */
    SAFE_PRODUCT = 16     /* factors that can be multiplied with no fear of overflow */
};
static const double NEGLIGIBLE = 1e-14, RESCALING = 1e100;

static int applies(const b2c_blanket *blanket, const b2c_site *site, int cell) {
    const b2c_graph *graph = blanket->graph;
    const int prior = b2c_prior_of(graph, cell);
    (void)site;
    if (!b2c_statement_of(graph, prior)->panjer_order || blanket->column[prior]) return 0;
    for (const int *node = blanket->factors.at; node != blanket->factors.at + blanket->factors.count; node++) {
        const int column = blanket->column[*node];
        if (*node != prior && (column == B2C_INDIRECT || !(graph->role[*node] & B2C_IS_OBSERVED) ||
                               !(b2c_statement_of(graph, *node)->references[column].flags & B2C_TRIALS)))
            return 0;
    }
    return graph->high[cell] - graph->low[cell] > B2C_MOST_INPUTS;
}

static int prepare(const b2c_blanket *blanket, int cell, b2c_probe *inputs, b2c_doubles *parameters) {
    const b2c_graph *graph = blanket->graph;
    const int prior = b2c_prior_of(graph, cell), count = PRIOR_1 + b2c_statement_of(graph, prior)->panjer_order;
    B2C_PUSH(blanket->arena, *parameters) = 0;
    for (const int *node = blanket->factors.at; node != blanket->factors.at + blanket->factors.count; node++) {
        if (*node == prior) continue;
        const double y = graph->space[B2C_RANDOM].value[b2c_cells_of(graph, *node, 0).start];
        if (y > 0) B2C_PUSH(blanket->arena, *parameters) = y;
        parameters->at[LEAST] = fmax(parameters->at[LEAST], ceil(y));
    }
    for (int k = 0; k < count; k++)
        inputs[k] = (b2c_probe){parameters->at[LEAST] + (k < PRIOR_0 ? k : k - PRIOR_0), k >= PRIOR_0, k < PRIOR_0};
    return count;
}

/* One vector of series. */
typedef struct {
    const b2c_gates *gates;
    const double *parameter;
    double a[B2C_LANES], b[B2C_LANES]; /* each times c */
} series;

/* The part of the ratio from term k to the next that depends on the data alone. */
B2C_INLINE void data_ratio(const series *of, double k, double *restrict ratio) {
    const int stride = of->gates->stride, count = of->gates->parameter_count;
    double next[B2C_LANES], above[B2C_LANES], below[B2C_LANES];
#pragma omp simd
    for (int n = 0; n < B2C_LANES; n++) below[n] = next[n] = of->parameter[n] + k + 1, above[n] = 1;
    for (int p = FIRST_SAMPLE; p < count; p++) {
        const double *y = of->parameter + p * stride;
#pragma omp simd
        for (int n = 0; n < B2C_LANES; n++) above[n] *= next[n], below[n] *= next[n] - y[n];
        if (p % SAFE_PRODUCT) continue;
#pragma omp simd
        for (int n = 0; n < B2C_LANES; n++) above[n] /= below[n], below[n] = 1;
    }
#pragma omp simd
    for (int n = 0; n < B2C_LANES; n++) ratio[n] = above[n] / below[n];
}

static void open_series(series *of, const b2c_gates *gates, int first) {
    const double *input = gates->input + first;
    const int stride = gates->stride, last = gates->input_count - 1;
    double ratio[B2C_LANES];
    of->gates = gates, of->parameter = gates->parameter + first;
    data_ratio(of, 0, ratio);
#pragma omp simd
    for (int n = 0; n < B2C_LANES; n++) {
        const double children = input[CHILDREN_1 * stride + n] - input[CHILDREN_0 * stride + n];
        const double a = b2c_exp(children + input[PRIOR_1 * stride + n] - input[PRIOR_0 * stride + n]) / ratio[n];
        const double next = b2c_exp(children + input[last * stride + n] - input[(last - 1) * stride + n]) / ratio[n];
        const double growth = (of->parameter[n] + 2) / (of->parameter[n] + 1);
        const int goes_on = (a > 0) & (first + n < gates->count);
        of->a[n] = goes_on ? a : 0;
        of->b[n] = (goes_on & (last == PRIOR_2)) ? (next > 0 ? next * growth : 0) - a : 0;
    }
}

/* The sum of the terms, and the means of k and of the derivative of the log term by b. */
typedef struct {
    double log_sum[B2C_LANES], mean[B2C_LANES], by_slope[B2C_LANES];
} moments;

/* Returns the number of terms, or 0 if there are too many. */
B2C_INLINE int sum_series(const series *of, moments *restrict result, int has_slope) {
    double term[B2C_LANES], sum[B2C_LANES], first[B2C_LANES] = {0}, slope[B2C_LANES] = {0}, by_slope[B2C_LANES] = {0};
    double rescalings[B2C_LANES] = {0}, ratio[B2C_LANES], unfinished = 1;
    int k = 0;
    for (int n = 0; n < B2C_LANES; n++) term[n] = sum[n] = 1;
    while (unfinished) {
        for (const int end = k + 4; k < end; k++) {
            data_ratio(of, k, ratio);
#pragma omp simd
            for (int n = 0; n < B2C_LANES; n++) {
                const double prior = of->a[n] + of->b[n] * k;
                term[n] *= ratio[n] = prior > 0 ? prior * ratio[n] : 0;
                sum[n] += term[n];
                first[n] += (k + 1) * term[n];
                if (has_slope) by_slope[n] += term[n] * (slope[n] += prior > 0 ? k / prior : 0);
            }
        }
        unfinished = 0;
#pragma omp simd reduction(+ : unfinished)
        for (int n = 0; n < B2C_LANES; n++) {
            const double scale = sum[n] > RESCALING ? 1 / RESCALING : 1;
            rescalings[n] += sum[n] > RESCALING ? 1 : 0;
            term[n] *= scale, sum[n] *= scale, first[n] *= scale, by_slope[n] *= scale;
            unfinished += term[n] <= NEGLIGIBLE * sum[n] * (1 - ratio[n]) ? 0 : ratio[n] < MOST_TERMS * 1e3 ? 1 : NAN;
        }
        if (k >= MOST_TERMS || isnan(unfinished)) return 0;
    }
#pragma omp simd
    for (int n = 0; n < B2C_LANES; n++) {
        result->log_sum[n] = b2c_log(sum[n]) + rescalings[n] * log(RESCALING);
        result->mean[n] = first[n] / sum[n];
        result->by_slope[n] = by_slope[n] / sum[n];
    }
    return k;
}

static double evaluate(const b2c_gates *gates, int wants_partials) {
    const int stride = gates->stride, has_slope = gates->input_count > PRIOR_2;
    double work = 0;
    for (int first = 0; first < gates->count; first += B2C_LANES) {
        const double *input = gates->input + first;
        double *partial = gates->partial + first, *output = gates->output + first;
        series of;
        moments found;
        open_series(&of, gates, first);
        const int terms = has_slope && wants_partials ? sum_series(&of, &found, 1) : sum_series(&of, &found, 0);
        if (!terms) return -1;
        work += 150 + terms * (8.0 + 2 * gates->parameter_count);
#pragma omp simd
        for (int n = 0; n < B2C_LANES; n++) {
            const double mean = found.mean[n], second = (of.a[n] + of.b[n]) * found.by_slope[n];
            output[n] = input[CHILDREN_0 * stride + n] + input[PRIOR_0 * stride + n] + found.log_sum[n];
            partial[CHILDREN_0 * stride + n] = 1 - mean;
            partial[CHILDREN_1 * stride + n] = mean;
            partial[PRIOR_0 * stride + n] = 1 - mean + second;
            partial[PRIOR_1 * stride + n] = mean - 2 * second;
        }
        for (int n = 0; has_slope && n < B2C_LANES; n++)
            partial[PRIOR_2 * stride + n] = (of.a[n] + of.b[n]) * found.by_slope[n];
    }
    return work;
}

/* By inversion: each uniform becomes its count. Until the terms are large enough to matter, they are kept apart from
 * their scale. */
static void invert(const series *of, double *restrict log_scale, double *restrict values) {
    double term[B2C_LANES], scale[B2C_LANES], left[B2C_LANES], ratio[B2C_LANES], largest = 1;
#pragma omp simd
    for (int n = 0; n < B2C_LANES; n++)
        term[n] = 1, scale[n] = b2c_exp(log_scale[n]), left[n] = values[n], values[n] = of->parameter[n];
    for (int k = 0; largest > 0; k++) {
        data_ratio(of, k, ratio);
        largest = 0;
#pragma omp simd reduction(max : largest)
        for (int n = 0; n < B2C_LANES; n++) {
            const double step = (of->a[n] + of->b[n] * k) * ratio[n], next = term[n] * step;
            left[n] -= term[n] * scale[n];
            const int goes_on =
                (left[n] > 0) & (next > 0) & ((step >= 1) | (next * scale[n] > NEGLIGIBLE * NEGLIGIBLE));
            term[n] = goes_on ? next : 0;
            values[n] += goes_on ? 1 : 0;
            largest = term[n] > largest ? term[n] : largest;
        }
        for (int n = 0; largest > RESCALING && n < B2C_LANES; n++)
            if (term[n] > RESCALING) term[n] /= RESCALING, scale[n] = exp(log_scale[n] += log(RESCALING));
    }
}

static void draw(const b2c_gates *gates, b2c_rng *rng, double *values) {
    const double *children = gates->input + CHILDREN_0 * gates->stride, *prior = gates->input + PRIOR_0 * gates->stride;
    b2c_uniforms(rng, values, gates->stride);
    for (int first = 0; first < gates->count; first += B2C_LANES) {
        series of;
        double log_scale[B2C_LANES];
        open_series(&of, gates, first);
        for (int n = 0; n < B2C_LANES; n++)
            log_scale[n] = children[first + n] + prior[first + n] - gates->output[first + n];
        invert(&of, log_scale, values + first);
    }
}

/* Its reach must cover all that `draw` can give, or moves could go where they may not start from. */
const b2c_gate_type b2c_series_gate = {"summed as a series", evaluate, applies, prepare, draw, MOST_TERMS, PRIOR_0};
