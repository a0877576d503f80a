/* Between cells, which lie anywhere, and the contiguous numbers of a vector loop.
 * Every array here can be read, and every buffer written, for one vector past its end. */
#include <stdlib.h>

#include "b2c_generated.h"

#ifdef __SANITIZE_THREAD__
#define B2C_SANITIZES_THREADS
#elif defined(__has_feature)
#if __has_feature(thread_sanitizer)
#define B2C_SANITIZES_THREADS
#endif
#endif

static inline void copy_vector(double *restrict to, const double *restrict from) {
#pragma omp simd
    for (int k = 0; k < B2C_LANES; k++) to[k] = from[k];
}

/* The cells past a run's end are never used, but another thread may be writing them, which the sanitizer would report. */
static inline void copy_run(double *restrict to, const double *restrict from, int length) {
#ifdef B2C_SANITIZES_THREADS
    for (int k = 0; k < length; k++) to[k] = from[k];
#else
    for (int done = 0; done < length; done += B2C_LANES) copy_vector(to + done, from + done);
#endif
}

static inline void fill_vector(double *to, double x) {
#pragma omp simd
    for (int k = 0; k < B2C_LANES; k++) to[k] = x;
}

const double *b2c_gather(const double *plane, const b2c_rows *rows, int k, double *buffer) {
    const b2c_column *column = &rows->column[k];
    const int count = rows->count;
    if (column->run_count == 1 && column->runs->step && count % B2C_LANES == 0) return plane + column->runs->start;
    if (column->runs && 3 * column->run_count <= count) {
        double *to = buffer;
        for (const b2c_run *run = column->runs; run < column->runs + column->run_count; to += run->length, run++) {
            const double *from = plane + run->start, first = *from;
            if (run->step)
                copy_run(to, from, run->length);
            else
                for (int done = 0; done < run->length; done += B2C_LANES) fill_vector(to + done, first);
        }
    } else {
#pragma GCC unroll 4
        for (int row = 0; row < count; row++) buffer[row] = plane[column->cell[row]];
    }
    if (count % B2C_LANES) fill_vector(buffer + count, plane[column->cell[count - 1]]);
    return buffer;
}

const double *b2c_load(const b2c_state *state, const b2c_rows *rows, int k, double *buffer) {
    const b2c_column *column = &rows->column[k];
    return column->fixed ? column->fixed : b2c_gather(column->is_data ? state->data : state->value, rows, k, buffer);
}

void b2c_scatter(double *plane, const b2c_rows *rows, int k, const double *numbers) {
    const b2c_column *column = &rows->column[k];
    if (!column->runs || 4 * column->run_count > rows->count) {
        for (int row = 0; row < rows->count; row++) plane[column->cell[row]] = numbers[row];
        return;
    }
    for (const b2c_run *run = column->runs; run < column->runs + column->run_count; numbers += run->length, run++) {
        double *to = plane + run->start;
        int done = 0;
        for (; run->step && done + B2C_LANES <= run->length; done += B2C_LANES) copy_vector(to + done, numbers + done);
        for (; done < run->length; done++) to[done * run->step] = numbers[done];
    }
}

static inline double sum_of(const double *numbers, int count) {
    double sum = 0;
    int done = 0;
    if (count >= B2C_LANES) {
        double part[B2C_LANES];
        copy_vector(part, numbers);
        for (done = B2C_LANES; done + B2C_LANES <= count; done += B2C_LANES) {
#pragma omp simd
            for (int k = 0; k < B2C_LANES; k++) part[k] += numbers[done + k];
        }
        sum = ((part[0] + part[4]) + (part[2] + part[6])) + ((part[1] + part[5]) + (part[3] + part[7]));
    }
    for (; done < count; done++) sum += numbers[done];
    return sum;
}

static inline void add_run(double *restrict to, const double *restrict numbers, int count) {
    int done = 0;
    for (; done + B2C_LANES <= count; done += B2C_LANES) {
#pragma omp simd
        for (int k = 0; k < B2C_LANES; k++) to[done + k] += numbers[done + k];
    }
    for (; done < count; done++) to[done] += numbers[done];
}

void b2c_add(double *plane, const b2c_rows *rows, int k, const double *numbers) {
    const b2c_column *column = &rows->column[k];
    if (column->fixed) return;
    if (!column->runs) {
        b2c_add_picked(plane, rows, column->cell, numbers);
        return;
    }
    for (const b2c_run *run = column->runs; run < column->runs + column->run_count; numbers += run->length, run++) {
        if (run->step)
            add_run(plane + run->start, numbers, run->length);
        else
            plane[run->start] += sum_of(numbers, run->length);
    }
}

enum { FEW_CELLS = 16 };

/* Many rows for few cells, as under a mixture's labels, would each wait for the last; a pass for each cell is quicker. */
static int add_to_few(double *plane, int count, const int *cells, const double *numbers) {
    const int whole = count & -(2 * B2C_LANES);
    int low = *cells, high = low;
    if (abs(cells[count / 2] - low) >= FEW_CELLS) return 0;
#pragma omp simd reduction(min : low) reduction(max : high)
    for (int k = 0; k < count; k++) low = cells[k] < low ? cells[k] : low, high = cells[k] > high ? cells[k] : high;
    if (high - low >= FEW_CELLS) return 0;
    for (int cell = low; cell <= high; cell++) {
        double sum = 0;
#pragma omp simd reduction(+ : sum)
        for (int row = 0; row < whole; row++) {
            const double number = numbers[row];
            sum += cells[row] == cell ? number : 0;
        }
        plane[cell] += sum;
    }
    for (int row = whole; row < count; row++) plane[cells[row]] += numbers[row];
    return 1;
}

void b2c_add_picked(double *plane, const b2c_rows *rows, const int *cells, const double *numbers) {
    const int count = rows->count;
    if (count >= 4 * FEW_CELLS && add_to_few(plane, count, cells, numbers)) return;
#pragma GCC unroll 4
    for (int row = 0; row < count; row++) plane[cells[row]] += numbers[row];
}
