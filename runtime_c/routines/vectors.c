/* Sorting a vector, and interpolating in one. */
#include <stdlib.h>

#include "routines/b2c_views.h"

/* Pairs of a value and its position. NaN goes last, and ties go by position. */
static int by_value(const void *first, const void *second) {
    const double *a = first, *b = second;
    const int order = isnan(a[0]) || isnan(b[0]) ? !!isnan(a[0]) - !!isnan(b[0]) : (a[0] > b[0]) - (a[0] < b[0]);
    return order ? order : (a[1] > b[1]) - (a[1] < b[1]);
}

static const double *sorted_pairs(b2c_state *state, const b2c_view *view) {
    for (int i = 0; i < view->rows; i++) state->work[2 * i] = element(view, i), state->work[2 * i + 1] = i;
    qsort(state->work, (size_t)size_of(view), 2 * sizeof(double), by_value);
    return state->work;
}

void b2c_sorted(b2c_state *state, const b2c_view *views) {
    const double *pairs = sorted_pairs(state, &views[1]);
    for (int i = 0; i < views->rows; i++) views->plane[address(views, i, 0)] = pairs[2 * i];
}

void b2c_sorted_adjoint(b2c_state *state, const b2c_view *views) {
    const double *pairs = sorted_pairs(state, &views[1]);
    for (int i = 0; i < views->rows; i++)
        add_adjoint(state, &views[1], (int)pairs[2 * i + 1], 0, state->adjoint[address(views, i, 0)]);
}

void b2c_ordering(b2c_state *state, const b2c_view *views) {
    const double *pairs = sorted_pairs(state, &views[1]);
    for (int i = 0; i < views->rows; i++) views->plane[address(views, i, 0)] = pairs[2 * i + 1] + 1;
}

/* The segment of the table that holds the point, and how far along it that lies, from 0 to 1. */
static int find_segment(const b2c_view *views, double *along) {
    const double point = element(&views[1], 0);
    int left = 0, right = views[2].rows - 1;
    while (right - left > 1) {
        const int middle = (left + right) / 2;
        if (element(&views[2], middle) <= point)
            left = middle;
        else
            right = middle;
    }
    *along = (point - element(&views[2], left)) / (element(&views[2], right) - element(&views[2], left));
    return left;
}

static int is_table(const b2c_view *views) { return views[2].rows > 1 && views[2].rows == views[3].rows; }

void b2c_interpolate(b2c_state *state, const b2c_view *views) {
    double along = NAN, y = NAN;
    if (is_table(views)) {
        const int left = find_segment(views, &along);
        state->has_left_table |= along < 0 || along > 1;
        along = along < 0 ? 0 : along > 1 ? 1 : along;
        y = (1 - along) * element(&views[3], left) + along * element(&views[3], left + 1);
    }
    copy_out(views, &y, 1);
}

void b2c_interpolate_adjoint(b2c_state *state, const b2c_view *views) {
    double along;
    if (!is_table(views)) return;
    const int left = find_segment(views, &along);
    const double adjoint = state->adjoint[views->start], within = fmin(fmax(along, 0), 1);
    const double rise = element(&views[3], left + 1) - element(&views[3], left);
    const double slope = within == along ? rise / (element(&views[2], left + 1) - element(&views[2], left)) : 0;
    add_adjoint(state, &views[1], 0, 0, adjoint * slope);
    for (int side = 0; side < 2; side++) {
        const double share = side ? within : 1 - within;
        add_adjoint(state, &views[2], left + side, 0, -adjoint * slope * share);
        add_adjoint(state, &views[3], left + side, 0, adjoint * share);
    }
}
