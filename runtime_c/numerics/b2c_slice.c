#include "numerics/b2c_slice.h"

#include <float.h>
#include <math.h>

enum { MOST_STEPS = 32, MOST_SHRINKS = 400 };

static double value_at(const b2c_slice *slice, double position) {
    return slice->is_discrete ? floor(position) : position;
}

/* Choose the next point: an end of the interval while that may grow, then one inside. Returns 1 if there is none. */
static int choose_point(b2c_slice *slice, b2c_rng *rng) {
    if (!(slice->left > slice->low)) {
        slice->left = slice->low;
        slice->left_steps = 0;
    }
    if (!(slice->right < slice->high)) {
        slice->right = slice->high;
        slice->right_steps = 0;
    }
    if (slice->left_steps > 0 || slice->right_steps > 0) {
        slice->point = value_at(slice, slice->left_steps > 0 ? slice->left : slice->right);
        return 0;
    }
    while (slice->shrinks++ < MOST_SHRINKS) {
        double u = b2c_uniform(rng), position = (1 - u) * slice->left + u * slice->right;
        slice->point = value_at(slice, position);
        if (position > slice->low && position < slice->high) return 0;
    }
    slice->point = slice->start;
    return 1;
}

double b2c_slice_begin(b2c_slice *slice, b2c_rng *rng, double x, double log_density, double width, double low,
                       double high, int is_discrete) {
    if (!(width > 0 && width < INFINITY) || (is_discrete && width < 1)) width = 1;
    slice->start = x;
    slice->level = isfinite(log_density) ? log_density - b2c_exponential(rng) : -DBL_MAX;
    slice->width = width;
    slice->low = is_discrete ? ceil(low) : low;
    slice->high = is_discrete ? floor(high) + 1 : high;
    slice->is_discrete = is_discrete;
    slice->shrinks = 0;

    double position = is_discrete ? x + b2c_uniform(rng) : x;
    if (position < slice->low) position = slice->low;
    if (position > slice->high) position = slice->high;
    slice->left = position - width * b2c_uniform(rng);
    slice->right = slice->left + width;
    slice->left_steps = (int)(MOST_STEPS * b2c_uniform(rng));
    slice->right_steps = MOST_STEPS - 1 - slice->left_steps;
    choose_point(slice, rng);
    return slice->point;
}

int b2c_slice_next(b2c_slice *slice, b2c_rng *rng, double log_density, double *x) {
    int is_inside = log_density >= slice->level && log_density < INFINITY;
    if (slice->left_steps > 0) {
        slice->left_steps = is_inside ? slice->left_steps - 1 : 0;
        slice->left -= is_inside ? slice->width : 0;
    } else if (slice->right_steps > 0) {
        slice->right_steps = is_inside ? slice->right_steps - 1 : 0;
        slice->right += is_inside ? slice->width : 0;
    } else if (is_inside || slice->point == slice->start) {
        *x = slice->point;
        return 1;
    } else if (slice->point < slice->start) {
        slice->left = slice->is_discrete ? slice->point + 1 : slice->point;
    } else {
        slice->right = slice->point;
    }
    int is_done = choose_point(slice, rng);
    *x = slice->point;
    return is_done;
}
