/* Slice sampling, of one cell or of two at a time where the cells of a vector are tied together. */
#include "numerics/b2c_slice.h"
#include "sweep/b2c_sweep.h"

/* One site while it is slice sampled: the number that moves is value[cell], or its log; partner makes up the total. */
typedef struct {
    int cell, partner, is_on_log_scale, is_done;
    double total, start;
    b2c_slice slice;
} walker;

static void put(double *value, const walker *site, double t) {
    value[site->cell] = site->is_on_log_scale ? exp(t) : t;
    if (site->partner >= 0) value[site->partner] = isnan(site->total) ? t : site->total - t;
}

/* Two cells at random of a vector with a fixed total; or one of a symmetric matrix, with its mirror image. */
static void pick_pair(b2c_chain *chain, const b2c_colour *colour, const int *cells, walker *site, double *width) {
    const int size = colour->kind.size, first = (int)(b2c_uniform(&chain->rng) * size);
    const double *value = chain->state.value;
    site->cell = cells[first];
    if (colour->kind.constraint == B2C_SYMMETRIC) {
        const int n = (int)(sqrt(size) + 0.5), i = first / n, j = first % n;
        site->is_on_log_scale = i == j;
        site->partner = i == j ? -1 : cells[j * n + i];
        *width = i == j ? 1 : sqrt(value[cells[i * n + i]] * value[cells[j * n + j]]);
        return;
    }
    site->partner = cells[(first + 1 + (int)(b2c_uniform(&chain->rng) * (size - 1))) % size];
    site->total = value[site->cell] + value[site->partner];
    const int is_pinned =
        colour->kind.constraint == B2C_SIMPLEX && (value[site->cell] == 0 || value[site->partner] == 0);
    site->is_done = size == 1 || is_pinned;
}

/* Sets a site off from this log density, and returns the first point to try. */
static double begin(b2c_chain *chain, walker *site, double log_density, double width, int is_discrete) {
    const double *lows = chain->state.low, *highs = chain->state.high;
    double low = lows[site->cell], high = highs[site->cell];
    if (!isnan(site->total)) {
        low = fmax(low, site->total - highs[site->partner]);
        high = fmin(high, site->total - lows[site->partner]);
    }
    if (is_discrete) low = ceil(low), high = floor(high);
    site->start = chain->state.value[site->cell];
    if (site->is_on_log_scale) {
        site->start = log(site->start);
        low = log(fmax(low, B2C_SMALLEST_DRAW)), high = INFINITY;
        log_density += site->start;
    }
    return b2c_slice_begin(&site->slice, &chain->rng, site->start, log_density, width, low, high, is_discrete);
}

/* Early on, some very wide slices get a cell out of a poor local mode. */
static int goes_wide(b2c_chain *chain, const b2c_kind *kind, const walker *site) {
    return chain->is_cautious && !site->is_on_log_scale && !kind->constraint && b2c_uniform(&chain->rng) < 0.2;
}

static void slice(b2c_chain *chain, const b2c_colour *colour) {
    const b2c_kind *kind = &colour->kind;
    double *value = chain->state.value, *scale = b2c_scales_of(chain, colour);
    double *total = b2c_spare(chain, colour, 0), *point = b2c_spare(chain, colour, 1);
    walker *walkers = b2c_records_of(chain, colour);
    int left = 0;
    b2c_judge_proposals(chain, colour, total);
    for (int k = 0; k < colour->count; k++) {
        const int *cells = colour->cells.column->cell + (size_t)k * (size_t)kind->size;
        walker *site = &walkers[k];
        double width = fmax(1.4 * scale[k], 2 * kind->is_discrete);
        site->cell = *cells, site->partner = -1, site->total = NAN, site->is_done = 0;
        site->is_on_log_scale = kind->is_on_log_scale && value[*cells] > 0;
        if (kind->constraint) pick_pair(chain, colour, cells, site, &width);
        if (site->is_done) continue;
        if (goes_wide(chain, kind, site)) width *= 1000;
        point[k] = begin(chain, site, total[k], width, kind->is_discrete);
        put(value, site, point[k]);
        left++;
    }
    while (left) {
        b2c_refresh(chain, colour);
        b2c_judge_proposals(chain, colour, total);
        for (int k = 0; k < colour->count; k++) {
            walker *site = &walkers[k];
            if (site->is_done) continue;
            const double log_density = total[k] + (site->is_on_log_scale ? point[k] : 0);
            site->is_done = b2c_slice_next(&site->slice, &chain->rng, log_density, &point[k]);
            put(value, site, point[k]);
            if (site->is_done && !colour->sites->scale) b2c_learn_scale(chain, &scale[k], point[k] - site->start);
            left -= site->is_done;
        }
    }
}

static void slice_pairs(b2c_chain *chain, const b2c_colour *colour) {
    for (int round = 0; round < colour->kind.size; round++) {
        if (round) b2c_refresh(chain, colour);
        slice(chain, colour);
    }
}

static b2c_fit fit(const b2c_prospect *site) {
    (void)site;
    return B2C_BY_DEFAULT;
}

static const char *name_for(const b2c_kind *kind) {
    return kind->is_on_log_scale ? "slice, on the log scale" : "slice";
}

/* The slowest of many sites takes a few more evaluations than one. */
static b2c_effort effort(const b2c_colour *colour) {
    const int rounds = colour->kind.size;
    return (b2c_effort){7 * rounds * (1 + 0.25 * log(b2c_sites_at_once(colour))), 260.0 * rounds, sizeof(walker)};
}

const b2c_update b2c_slice_update = {
    .wish = "slice",
    .name_for = name_for,
    .reason = "no quicker draw is known to be right",
    .takes = B2C_ONE_CELL,
    .fit = fit,
    .uses_log_scale = 1,
    .effort = effort,
    .draw = slice,
};

const b2c_update b2c_pairs_update = {
    .wish = "slice",
    .name = "slice, two cells at a time",
    .reason = "its cells are tied together",
    .takes = B2C_TIED_CELLS,
    .fit = fit,
    .effort = effort,
    .draw = slice_pairs,
};
