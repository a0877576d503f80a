/* A cell with a short list of values: log-sum-exp. An input that is NaN, from an illegal parameter, has no mass. */
#include <string.h>

#include "target/marginal/b2c_gate.h"

/* Two values are the commonest, and in a chain of them each gate waits on the last, so this path is kept short. */
static void choose_of_two(const b2c_gates *gates, int lanes) {
    const double *first = gates->input, *second = first + gates->stride;
    double *output = gates->output, *of_first = gates->partial, *of_second = of_first + gates->stride;
#pragma omp simd
    for (int n = 0; n < lanes; n++) {
        const double a = first[n] > -INFINITY ? first[n] : -INFINITY, b = second[n] > -INFINITY ? second[n] : -INFINITY;
        const double top = a > b ? a : b, excess = -fabs(a - b), odds = excess <= 0 ? b2c_exp(excess) : 0;
        const double larger = top > -INFINITY ? 1 / (1 + odds) : 0;
        output[n] = top + b2c_log1p_unit(odds);
        of_first[n] = a > b ? larger : odds * larger;
        of_second[n] = a > b ? odds * larger : larger;
    }
}

static double evaluate(const b2c_gates *gates, int wants_partials) {
    const int lanes = b2c_whole_lanes(gates->count), stride = gates->stride, choices = gates->input_count;
    (void)wants_partials; /* they cost nothing more, and a draw needs them */
    if (choices == 1) {
        for (int n = 0; n < gates->count; n++) gates->output[n] = gates->input[n], gates->partial[n] = 1;
        return gates->count;
    }
    if (choices == 2) {
        choose_of_two(gates, lanes);
        return 60 + 5 * lanes;
    }
    for (int first = 0; first < lanes; first += B2C_LANES) {
        const double *input = gates->input + first;
        double *partial = gates->partial + first, *restrict output = gates->output + first;
        double top[B2C_LANES], sum[B2C_LANES] = {0};
        for (int n = 0; n < B2C_LANES; n++) top[n] = -INFINITY;
        for (int k = 0; k < choices * stride; k += stride) {
#pragma omp simd
            for (int n = 0; n < B2C_LANES; n++) top[n] = input[k + n] > top[n] ? input[k + n] : top[n];
        }
        for (int k = 0; k < choices * stride; k += stride) {
#pragma omp simd
            for (int n = 0; n < B2C_LANES; n++) {
                const double excess = input[k + n] - top[n];
                sum[n] += partial[k + n] = excess <= 0 ? b2c_exp(excess) : 0;
            }
        }
#pragma omp simd
        for (int n = 0; n < B2C_LANES; n++) output[n] = top[n] + b2c_log(sum[n]), sum[n] = sum[n] > 0 ? 1 / sum[n] : 0;
        for (int k = 0; k < choices * stride; k += stride) {
#pragma omp simd
            for (int n = 0; n < B2C_LANES; n++) partial[k + n] *= sum[n];
        }
    }
    return 60 + lanes * (3 + 2.5 * choices);
}

const b2c_gate_type b2c_choice_gate = {.name = "summed over its values", .evaluate = evaluate};
