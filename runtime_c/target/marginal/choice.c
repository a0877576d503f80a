/* A cell with a short list of values: log-sum-exp. An input that is NaN, from an illegal parameter, has no mass. */
#include <string.h>

#include "target/marginal/b2c_gate.h"

static double evaluate(const b2c_gates *gates, int wants_partials) {
    const int lanes = b2c_whole_lanes(gates->count), stride = gates->stride, choices = gates->input_count;
    (void)wants_partials; /* they cost nothing more, and a draw needs them */
    if (choices == 1) {
        for (int n = 0; n < gates->count; n++) gates->output[n] = gates->input[n], gates->partial[n] = 1;
        return gates->count;
    }
    for (int first = 0; first < lanes; first += B2C_LANES) {
        const double *restrict input = gates->input + first;
        double *restrict partial = gates->partial + first, *restrict output = gates->output + first;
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
