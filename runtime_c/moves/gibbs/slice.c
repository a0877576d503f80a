/* Slice sampling (Neal 2003), of one cell or of two at a time where the cells of a vector are tied together. */
#include "moves/gibbs/b2c_sweeper.h"
#include "numerics/b2c_slice.h"

/* One site while it is slice sampled: the number that moves is value[cell], or its log; partner makes up the total. */
typedef struct {
    int cell, partner, is_on_log_scale, is_done;
    double total, start;
    b2c_slice slice;
} slicer;

static void put(double *value, const slicer *site, double t) {
    value[site->cell] = site->is_on_log_scale ? exp(t) : t;
    if (site->partner >= 0) value[site->partner] = isnan(site->total) ? t : site->total - t;
}

/* Two cells at random of a vector with a fixed total; or one of a symmetric matrix, with its mirror image. */
static void pick_pair(b2c_sweeper *sweep, const b2c_colour *colour, const int *cells, slicer *site, double *width) {
    const int size = colour->kind.size, first = (int)(b2c_uniform(sweep->rng) * size);
    const double *value = sweep->state->value;
    site->cell = cells[first];
    if (colour->kind.constraint == B2C_SYMMETRIC) {
        const int n = (int)(sqrt(size) + 0.5), i = first / n, j = first % n;
        site->is_on_log_scale = i == j;
        site->partner = i == j ? -1 : cells[j * n + i];
        *width = i == j ? 1 : sqrt(value[cells[i * n + i]] * value[cells[j * n + j]]);
        return;
    }
    site->partner = cells[(first + 1 + (int)(b2c_uniform(sweep->rng) * (size - 1))) % size];
    site->total = value[site->cell] + value[site->partner];
    const int is_pinned =
        colour->kind.constraint == B2C_SIMPLEX && (value[site->cell] == 0 || value[site->partner] == 0);
    site->is_done = size == 1 || is_pinned;
}

/* Sets a site off from this log density, and returns the first point to try. */
static double begin(b2c_sweeper *sweep, slicer *site, double log_density, double width, int is_discrete) {
    const double *lows = sweep->state->low, *highs = sweep->state->high;
    double low = lows[site->cell], high = highs[site->cell];
    if (!isnan(site->total)) {
        low = fmax(low, site->total - highs[site->partner]);
        high = fmin(high, site->total - lows[site->partner]);
    }
    if (is_discrete) low = ceil(low), high = floor(high);
    site->start = sweep->state->value[site->cell];
    if (site->is_on_log_scale) {
        site->start = log(site->start);
        low = log(fmax(low, B2C_SMALLEST_DRAW)), high = log(high);
        log_density += site->start;
    }
    return b2c_slice_begin(&site->slice, sweep->rng, site->start, log_density, width, low, high, is_discrete);
}

/* Early on, some very wide slices get a cell out of a poor local mode. */
static int goes_wide(b2c_sweeper *sweep, const b2c_kind *kind, const slicer *site) {
    return sweep->phase == B2C_SEARCHING && !site->is_on_log_scale && !kind->constraint &&
           b2c_uniform(sweep->rng) < 0.2;
}

static void slice(b2c_sweeper *sweep, const b2c_colour *colour) {
    const b2c_kind *kind = &colour->kind;
    double *value = sweep->state->value, *scale = b2c_scales_of(sweep, colour);
    double *total = b2c_spare(sweep, colour, 0), *point = b2c_spare(sweep, colour, 1);
    slicer *slicers = b2c_records_of(sweep, colour);
    int left = 0;
    b2c_judge_proposals(sweep, colour, total);
    for (int k = 0; k < colour->count; k++) {
        const int *cells = colour->cells.column->cell + (size_t)k * (size_t)kind->size;
        slicer *site = &slicers[k];
        double width = fmax(1.4 * scale[k], 2 * kind->is_discrete);
        site->cell = *cells, site->partner = -1, site->total = NAN, site->is_done = 0;
        site->is_on_log_scale = kind->is_on_log_scale && value[*cells] > 0;
        if (kind->constraint) pick_pair(sweep, colour, cells, site, &width);
        if (site->is_done) continue;
        if (goes_wide(sweep, kind, site)) width *= 1000;
        point[k] = begin(sweep, site, total[k], width, kind->is_discrete);
        put(value, site, point[k]);
        left++;
    }
    while (left) {
        b2c_refresh(sweep, colour);
        b2c_judge_proposals(sweep, colour, total);
        for (int k = 0; k < colour->count; k++) {
            slicer *site = &slicers[k];
            if (site->is_done) continue;
            const double log_density = total[k] + (site->is_on_log_scale ? point[k] : 0);
            site->is_done = b2c_slice_next(&site->slice, sweep->rng, log_density, &point[k]);
            put(value, site, point[k]);
            if (site->is_done && !colour->sites->scale) b2c_learn_scale(sweep, &scale[k], point[k] - site->start);
            left -= site->is_done;
        }
    }
}

static void slice_pairs(b2c_sweeper *sweep, const b2c_colour *colour) {
    for (int round = 0; round < colour->kind.size; round++) {
        if (round) b2c_refresh(sweep, colour);
        slice(sweep, colour);
    }
}

static b2c_applicability applies(const b2c_site_facts *site) {
    (void)site;
    return B2C_BY_DEFAULT;
}

static const char *name_for(const b2c_kind *kind) {
    return kind->is_on_log_scale ? "slice, on the log scale" : "slice";
}

/* The slowest of many sites takes a few more evaluations than one. */
static b2c_effort effort(const b2c_colour *colour) {
    const int rounds = colour->kind.size;
    return (b2c_effort){7 * rounds * (1 + 0.25 * log(b2c_sites_at_once(colour))), 260.0 * rounds, sizeof(slicer)};
}

const b2c_update b2c_slice_update = {
    .word = "slice",
    .name_for = name_for,
    .reason = "its full conditional has no standard form",
    .takes = B2C_ONE_CELL,
    .applies = applies,
    .uses_log_scale = 1,
    .effort = effort,
    .draw = slice,
};

const b2c_update b2c_pairs_update = {
    .word = "slice",
    .name = "slice, two cells at a time",
    .reason = "its cells are tied together",
    .takes = B2C_TIED_CELLS,
    .applies = applies,
    .effort = effort,
    .draw = slice_pairs,
};
