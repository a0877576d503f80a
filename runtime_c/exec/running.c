/* Running lists of steps. */
#include "exec/b2c_steps.h"

/* Steps in succession, and the numbers that their terms go to or their weights come from. */
typedef struct {
    const b2c_step *steps;
    int stride; /* -1 where a backward pass has them in reverse */
    double *terms;
    const double *weights;
} job;

static void run(const void *context, b2c_state *state, int first, int end) {
    const job *of = context;
    for (int k = first; k < end; k++) of->steps[k * of->stride].run(state, of->steps[k * of->stride].rows);
}

static inline double weighted_sum(const b2c_rows *rows, const double *term) {
    const int lanes = b2c_lanes(rows);
    const double *weight = rows->weight;
    if (rows->count == 1) return *weight * *term;
    double part[B2C_LANES] = {0};
    for (int row = 0; row < lanes; row += B2C_LANES) {
#pragma omp simd
        for (int k = 0; k < B2C_LANES; k++) part[k] += b2c_times(weight[row + k], term[row + k]);
    }
    return ((part[0] + part[4]) + (part[2] + part[6])) + ((part[1] + part[5]) + (part[3] + part[7]));
}

static inline void sum(const void *context, b2c_state *state, int first, int end) {
    const job *of = context;
    for (int k = first; k < end; k++) {
        const b2c_step *step = &of->steps[k * of->stride];
        step->run(state, step->rows);
        state->log_density += weighted_sum(step->rows, state->term);
    }
}

/* The owners' totals stand in for the state's adjoints. */
static inline void sum_by_owner(const void *context, b2c_state *state, int first, int end) {
    const job *of = context;
    for (int k = first; k < end; k++) {
        const b2c_step *step = &of->steps[k * of->stride];
        const int lanes = b2c_lanes(step->rows);
        const double *weight = step->rows->weight;
        double *term = state->term;
        step->run(state, step->rows);
#pragma omp simd
        for (int row = 0; row < lanes; row++) term[row] *= weight[row];
        b2c_add(state->adjoint, &step->owners, 0, term);
    }
}

static inline void store(const void *context, b2c_state *state, int first, int end) {
    const job *of = context;
    double *const term = state->term;
    for (int k = first; k < end; k++) {
        const b2c_step *step = &of->steps[k * of->stride];
        state->term = of->terms + step->first_row;
        step->run(state, step->rows);
    }
    state->term = term;
}

static inline void run_weighted(const void *context, b2c_state *state, int first, int end) {
    const job *of = context;
    for (int k = first; k < end; k++) {
        const b2c_step *step = &of->steps[k * of->stride];
        step->run(state, &(b2c_rows){step->rows->count, step->rows->column, of->weights + step->first_row});
    }
}

/* Do the batch that begins at the job's first step, and return the step after it. */
static const b2c_step *do_batch(job of, const b2c_step *end, int planes, b2c_do_items *how, b2c_state *state) {
    const b2c_step *first = of.steps, *after = first;
    while (after != end && after->division == first->division && after - first < first->division->item_count) after++;
    if (planes == B2C_IN_TURN || after - first < first->division->item_count) {
        how(&of, state, 0, (int)(after - first));
        return after;
    }
    if (first->first_row > first[1].first_row) of.steps = after - 1, of.stride = -1;
    b2c_share(first->division, planes, how, &of, state);
    return after;
}

enum { THEIR_OWN = -2 }; /* in place of planes */

B2C_INLINE void do_steps(const b2c_steps *steps, job of, int planes, b2c_do_items *how, b2c_state *state) {
    of.steps = steps->at, of.stride = 1;
    for (const b2c_step *end = steps->at + steps->count; of.steps != end;) {
        if (of.steps->division)
            of.steps = do_batch(of, end, planes == THEIR_OWN ? of.steps->planes : planes, how, state);
        else
            how(&of, state, 0, 1), of.steps++;
    }
}

const b2c_step *b2c_run_batch(const b2c_step *step, const b2c_step *end, b2c_state *state) {
    return do_batch((job){step, 1, NULL, NULL}, end, step->planes, run, state);
}

double b2c_sum_terms(const b2c_steps *steps, b2c_state *state) {
    const double log_density = state->log_density;
    state->log_density = 0;
    do_steps(steps, (job){0}, 0, sum, state);
    const double total = state->log_density;
    state->log_density = log_density;
    return total;
}

void b2c_add_terms_by_owner(const b2c_steps *steps, b2c_state *state, double *total) {
    double *const adjoint = state->adjoint;
    state->adjoint = total;
    do_steps(steps, (job){0}, B2C_ADJOINTS, sum_by_owner, state);
    state->adjoint = adjoint;
}

void b2c_store_terms(const b2c_steps *steps, b2c_state *state, double *terms) {
    do_steps(steps, (job){.terms = terms}, 0, store, state);
}

void b2c_run_weighted(const b2c_steps *steps, b2c_state *state, const double *weights) {
    do_steps(steps, (job){.weights = weights}, THEIR_OWN, run_weighted, state);
}
