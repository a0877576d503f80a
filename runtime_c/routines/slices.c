/* The backward pass of inner products: each row adds a multiple of one slice to another. */
#include <string.h>

#include "b2c_generated.h"

enum { GROUP = 4, SHORT = 4 }; /* the rows, or the cells of a slice, that are summed in registers */

static inline int first_cell(const b2c_slices *slices, int row) { return slices->cell[slices->is_shared ? 0 : row]; }

/* With a step of 1 it works in whole vectors, so it reads and writes up to one past the end. */
static inline void add_group(double *restrict sum, const b2c_slices *from, int row, const double *multiple,
                             int length) {
    const double *a = from->plane + first_cell(from, row), *b = from->plane + first_cell(from, row + 1);
    const double *c = from->plane + first_cell(from, row + 2), *d = from->plane + first_cell(from, row + 3);
    const double p = multiple[row], q = multiple[row + 1], r = multiple[row + 2], s = multiple[row + 3];
    if (from->step != 1) {
        for (int k = 0, at = 0; k < length; k++, at += from->step)
            sum[k] += (p * a[at] + q * b[at]) + (r * c[at] + s * d[at]);
        return;
    }
    for (int k = 0; k < length; k += B2C_LANES) {
#pragma omp simd
        for (int j = k; j < k + B2C_LANES; j++) sum[j] += (p * a[j] + q * b[j]) + (r * c[j] + s * d[j]);
    }
}

B2C_INLINE void add_short(int row_count, int length, const double *multiple, b2c_slices from, b2c_slices to) {
    for (int row = 0; row < row_count;) {
        const int target = first_cell(&to, row);
        double sum[SHORT] = {0};
        do {
            const double *source = from.plane + first_cell(&from, row);
#pragma GCC unroll 4
            for (int k = 0; k < length; k++) sum[k] += multiple[row] * source[k * from.step];
        } while (++row < row_count && first_cell(&to, row) == target);
#pragma GCC unroll 4
        for (int k = 0; k < length; k++) to.plane[target + k * to.step] += sum[k];
    }
}

/* Rows in succession often add to one slice, such as a regression's coefficients, and would each wait for the last. */
void b2c_add_multiples(b2c_state *state, int row_count, int length, const double *multiple, b2c_slices from,
                       b2c_slices to) {
    if (length == 1) add_short(row_count, 1, multiple, from, to);
    if (length == 2) add_short(row_count, 2, multiple, from, to);
    if (length == 3) add_short(row_count, 3, multiple, from, to);
    if (length == SHORT) add_short(row_count, SHORT, multiple, from, to);
    if (length <= SHORT) return;
    for (int row = 0, end; row < row_count;) {
        double *target = to.plane + first_cell(&to, row);
        for (end = to.is_shared ? row_count : row + 1; end < row_count && to.cell[end] == to.cell[row];) end++;
        if (end - row >= 4 * GROUP) {
            memset(state->work, 0, (size_t)b2c_whole_lanes(length) * sizeof(double));
            for (; row + GROUP <= end; row += GROUP) add_group(state->work, &from, row, multiple, length);
            b2c_add_scaled(target, to.step, state->work, 1, 1, length);
        }
        for (; row < end; row++)
            b2c_add_scaled(target, to.step, from.plane + first_cell(&from, row), from.step, multiple[row], length);
    }
}
