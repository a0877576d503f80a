/* Log and logit scales for bounded cells, with their skew taken out.
 *
 * With one bound a cell is origin + span exp(t), for a span of 1 or -1; with two, origin + span ilogit(t). A variance
 * or a probability that can lie near its bound has a long tail in t, which is where samplers crawl. So t is itself
 * centre + scale (u + skew p(u)^2), where p is a smooth form of the positive part; with a negative scale it faces the
 * other way. Warm-up fits that, by the method of moments, to make the coordinate u about symmetric. */
#include "target/transform/b2c_transform.h"

enum { SKEWS = 48, QUADRATURE_POINTS = 41, FEWEST_FOR_SKEWNESS = 50 };
static const double NARROW_RIDGE = 8; /* the ratio of a coordinate's sd to its sd given the others */
static const double MOST_SKEW = 1.5, QUADRATURE_STEP = 0.3;

typedef struct {
    b2c_rows slots;
    double *origin, *span, *has_two; /* padded to whole vectors */
} intervals;

typedef struct {
    const intervals *plan;
    double *skew, *centre, *scale;
    double *slope, *offset; /* of the last map: dx/du, and the derivative of its log */
    double *spare[2];
} transform;

static const void *plan(b2c_planner *planner, b2c_target_plan *target, const int *slot_of) {
    const b2c_graph *graph = &planner->model->graph;
    b2c_arena *arena = planner->builder.arena;
    b2c_ints slots = {0};
    for (int j = 0; j < target->size; j++) {
        const int cell = target->cell[j];
        if (slot_of[cell] >= 0 && (isfinite(graph->low[cell]) || isfinite(graph->high[cell])) &&
            !b2c_statement_of(graph, b2c_prior_of(graph, cell))->distribution->constraint)
            B2C_PUSH(planner->builder.scratch, slots) = j;
    }
    if (!slots.count) return NULL;
    intervals *all = B2C_NEW(arena, intervals, 1);
    *all = (intervals){b2c_rows_of_cells(arena, slots.at, slots.count), B2C_NEW(arena, double, slots.count),
                       B2C_NEW(arena, double, slots.count), B2C_NEW(arena, double, slots.count)};
    for (int k = 0; k < slots.count; k++) {
        const double low = graph->low[target->cell[slots.at[k]]], high = graph->high[target->cell[slots.at[k]]];
        all->has_two[k] = isfinite(high - low);
        all->origin[k] = isfinite(low) ? low : high;
        all->span[k] = all->has_two[k] ? high - low : isfinite(low) ? 1 : -1;
    }
    target->density_work += 150 + 12.0 * slots.count;
    return all;
}

static void *create(const void *planned, b2c_arena *arena) {
    transform *self = B2C_NEW(arena, transform, 1);
    self->plan = planned;
    const int length = b2c_lanes(&self->plan->slots) + B2C_LANES;
    double **vectors[] = {&self->skew,   &self->centre, &self->scale,   &self->slope,
                          &self->offset, self->spare,   self->spare + 1};
    for (size_t k = 0; k < sizeof vectors / sizeof *vectors; k++) *vectors[k] = B2C_NEW(arena, double, length);
    for (int k = 0; k < length; k++) self->scale[k] = 1;
    return self;
}

B2C_INLINE double positive_part(double u) { return 0.5 * (sqrt(u * u + 1) + u); }

static double constrain(void *own, const double *point, double *x) {
    const transform *self = own;
    const intervals *cells = self->plan;
    const int count = cells->slots.count, lanes = b2c_lanes(&cells->slots);
    const double *q = b2c_gather(point, &cells->slots, 0, self->spare[0]);
    const double *skew = self->skew, *centre = self->centre, *scale = self->scale;
    const double *origin = cells->origin, *span = cells->span, *has_two = cells->has_two;
    double *value = self->spare[1], *slope = self->slope, *offset = self->offset, *log_jacobian = self->spare[0],
           sum = 0;
#pragma omp simd
    for (int k = 0; k < lanes; k++) {
        const double u = q[k], root = sqrt(u * u + 1), p = 0.5 * (root + u), over_root = 1 / root;
        const double extra = skew[k] * p * p, t = centre[k] + scale[k] * (u + extra);
        const double growth = 1 + 2 * extra * over_root, rise = scale[k] * growth;
        const double exponent = has_two[k] != 0 ? -fabs(t) : t, power = b2c_exp(exponent);
        const double large = 1 / (1 + (has_two[k] != 0 ? power : 0)), small = power * large;
        const double tilt = has_two[k] == 0 ? 1 : t > 0 ? small - large : large - small;
        value[k] = origin[k] + span[k] * (((has_two[k] != 0) & (t > 0)) ? large : small);
        slope[k] = span[k] * small * large * rise;
        offset[k] = tilt * rise + 2 * extra * over_root * over_root * (2 - u * over_root) / growth;
        log_jacobian[k] = exponent + b2c_log(large * large * growth);
    }
    for (int k = 0; k < count; k++) sum += log_jacobian[k], x[cells->slots.column->cell[k]] = value[k];
    return sum;
}

static void itemise(const void *own, const int *group_of, double *totals) {
    const transform *self = own;
    for (int k = 0; k < self->plan->slots.count; k++)
        totals[group_of[self->plan->slots.column->cell[k]]] += self->spare[0][k];
}

static void pull_back(void *own, const double *q, const double *x, double *gradient) {
    const transform *self = own;
    const int *slot = self->plan->slots.column->cell;
    (void)q, (void)x;
    for (int k = 0; k < self->plan->slots.count; k++)
        gradient[slot[k]] = gradient[slot[k]] * self->slope[k] + self->offset[k];
}

static double unbounded(const intervals *cells, int k, double x) {
    return log((x - cells->origin[k]) / (cells->has_two[k] ? cells->origin[k] + cells->span[k] - x : cells->span[k]));
}

/* The map is convex, so Newton's method comes down on the root from above. */
static double unskew(double y, double skew) {
    double u = y, step = skew;
    for (int k = 0; k < 200 && step > 1e-15 * (1 + fabs(u)); k++) {
        const double extra = skew * b2c_square(positive_part(u));
        u -= step = (u + extra - y) / (1 + 2 * extra / sqrt(u * u + 1));
    }
    return u;
}

static void unconstrain(void *own, double *x, b2c_rng *rng) {
    const transform *self = own;
    (void)rng;
    for (int k = 0; k < self->plan->slots.count; k++) {
        double *cell = &x[self->plan->slots.column->cell[k]];
        *cell = unskew((unbounded(self->plan, k, *cell) - self->centre[k]) / self->scale[k], self->skew[k]);
    }
}

typedef struct {
    double mean, sd, skewness;
} moments;

static moments moments_of(const double *x, const double *mass, int count) {
    double mean = 0, variance = 0, third = 0;
    for (int n = 0; n < count; n++) mean += x[n] * (mass ? mass[n] : 1.0 / count);
    for (int n = 0; n < count; n++) {
        const double part = b2c_square(x[n] - mean) * (mass ? mass[n] : 1.0 / count);
        variance += part, third += part * (x[n] - mean);
    }
    return (moments){mean, sqrt(variance), third / (variance * sqrt(variance))};
}

/* Of a standard normal under each skew. */
static void tabulate_moments(moments *table) {
    double u[QUADRATURE_POINTS], mass[QUADRATURE_POINTS], y[QUADRATURE_POINTS];
    for (int n = 0; n < QUADRATURE_POINTS; n++) {
        u[n] = QUADRATURE_STEP * (n - QUADRATURE_POINTS / 2);
        mass[n] = QUADRATURE_STEP * exp(-0.5 * u[n] * u[n] - B2C_LOG_SQRT_2PI);
    }
    for (int k = 0; k <= SKEWS; k++) {
        for (int n = 0; n < QUADRATURE_POINTS; n++)
            y[n] = u[n] + MOST_SKEW * k / SKEWS * b2c_square(positive_part(u[n]));
        table[k] = moments_of(y, mass, QUADRATURE_POINTS);
    }
}

/* Skewness is taken at less than its estimate, since a needless skew curves ridges that were straight. On a narrow
 * ridge none is worth that. */
static void fit(void *own, const double *x, int count, const b2c_metric *metric, b2c_arena *scratch) {
    transform *self = own;
    double *t = B2C_NEW(scratch, double, count);
    moments table[SKEWS + 1];
    if (count < FEWEST_FOR_SKEWNESS) return;
    tabulate_moments(table);
    for (int k = 0; k < self->plan->slots.count; k++) {
        for (int n = 0; n < count; n++)
            t[n] = unbounded(self->plan, k,
                             x[(size_t)n * (size_t)metric->size + (size_t)self->plan->slots.column->cell[k]]);
        const moments seen = moments_of(t, NULL, count);
        const int slot = self->plan->slots.column->cell[k];
        const int is_on_ridge = metric->variance[slot] > NARROW_RIDGE * b2c_square(metric->spread[slot]);
        const double trusted = is_on_ridge ? 0 : sqrt(b2c_square(seen.skewness) - 9.0 / count);
        int best = 0;
        while (best < SKEWS && table[best].skewness + table[best + 1].skewness < 2 * trusted) best++;
        self->skew[k] = MOST_SKEW * best / SKEWS;
        self->scale[k] = best ? copysign(seen.sd / table[best].sd, seen.skewness) : 1;
        self->centre[k] = best ? seen.mean - self->scale[k] * table[best].mean : 0;
    }
}

static void archive(void *own, b2c_archive *archive) {
    transform *self = own;
    B2C_ARCHIVE_ARRAY(archive, "skew", self->skew, self->plan->slots.count);
    B2C_ARCHIVE_ARRAY(archive, "skew centre", self->centre, self->plan->slots.count);
    B2C_ARCHIVE_ARRAY(archive, "skew scale", self->scale, self->plan->slots.count);
}

const b2c_transform b2c_interval_transform = {plan, create, constrain, pull_back, unconstrain, fit, archive, itemise};
