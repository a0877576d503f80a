/* Placing the filtered cells, and the adjoint of that. A state's pseudo-likelihood is exp(shift u - precision u^2 / 2),
 * on the unconstrained scale of a cell or the natural scale of a logical node. */
#include <string.h>

#include "target/filter/b2c_filter.h"

enum { PROBES = 3, ENDS = 2, RECENTRINGS = 5 };
static const double REACH = 2;         /* in sds, from a state's mean to where its observations may be looked at */
static const double LEAST_SPAN = 1e-6; /* of the size of a value */
static const double CLOSE = 0.02;      /* of the span, between probes on a log or logit scale */
static const double WIDEST_ANCHOR = 5; /* in sds */

/* For one filtered cell. */
typedef struct {
    double centre, span, probe[PROBES]; /* of the state; the last are on its natural scale */
    double start, run, end[ENDS];       /* the same of an innovation, for a secant of its state */
    double precision, shift;            /* the fitted rest of the state's pseudo-likelihood */
} fitted;

typedef struct {
    double own_precision, own_shift; /* from its observations */
    double intercept, slope;         /* of that secant. For an anchor, the first is its log Jacobian */
    double by_precision, by_shift;   /* adjoints */
    double value, adjoint;           /* of the state, while it is changed */
} found;

struct b2c_filter {
    const b2c_filter_plan *plan;
    const b2c_filtered *cells;
    b2c_target *target;
    const b2c_graph *graph;
    b2c_state *state;
    fitted *fit;
    found *now;
    double *terms[PROBES], *weights;
};

typedef struct {
    double mean, variance;
} moments;

static double sd_of(moments of) { return fmax(sqrt(of.variance), LEAST_SPAN * (LEAST_SPAN + fabs(of.mean))); }

/* No parabola is exact on those scales, and only one from close probes peaks where the observations do. */
static double gap_of(const b2c_filter *self, int k) {
    const int cell = self->cells[k].cell;
    const int is_bounded = self->graph->low[cell] > -INFINITY || self->graph->high[cell] < INFINITY;
    return self->fit[k].span * (k < self->plan->first_innovation && is_bounded ? CLOSE : 1);
}

static void set_probes(b2c_filter *self, int k) {
    fitted *fit = &self->fit[k];
    for (int p = 0; p < PROBES; p++) {
        const double u = fit->centre + (p - 1) * gap_of(self, k);
        fit->probe[p] =
            k < self->plan->first_innovation ? b2c_from_unconstrained(self->graph, self->cells[k].cell, u) : u;
    }
}

static void centre_on(b2c_filter *self, int k, moments of_state, moments of_cell) {
    fitted *fit = &self->fit[k];
    fit->centre = of_state.mean, fit->span = sd_of(of_state) / REACH;
    fit->start = of_cell.mean - sd_of(of_cell), fit->run = 2 * sd_of(of_cell);
    for (int end = 0; end < ENDS; end++)
        fit->end[end] = b2c_from_unconstrained(self->graph, self->cells[k].cell, fit->start + end * fit->run);
    set_probes(self, k);
    b2c_keep_unfiltered(self, self->cells[k].cell, 0, 0);
}

b2c_filter *b2c_new_filter(const b2c_filter_plan *plan, b2c_target *target) {
    b2c_arena *arena = target->context->arena;
    b2c_filter *self = B2C_NEW(arena, b2c_filter, 1);
    *self = (b2c_filter){plan,
                         plan->cells.at,
                         target,
                         &target->context->model->graph,
                         &target->state,
                         B2C_NEW(arena, fitted, plan->cells.count),
                         B2C_NEW(arena, found, plan->cells.count),
                         {NULL},
                         B2C_NEW(arena, double, B2C_BUFFER)};
    for (int p = 0; p < PROBES; p++) self->terms[p] = B2C_NEW(arena, double, plan->cells.count);
    for (int k = 0; k < plan->cells.count; k++) centre_on(self, k, (moments){0, 1}, (moments){0, 1});
    return self;
}

void b2c_archive_filter(b2c_filter *self, b2c_archive *archive) {
    B2C_ARCHIVE_ARRAY(archive, "filter", self->fit, self->plan->cells.count);
}

/* The parabola through each state's terms. */
static void observe(b2c_filter *self) {
    const int count = self->plan->cells.count;
    for (int p = 0; p < PROBES; p++) {
        for (int k = 0; k < count; k++) self->state->value[self->cells[k].state] = self->fit[k].probe[p];
        b2c_add_terms_by_owner(&self->plan->terms, self->state,
                               memset(self->terms[p], 0, (size_t)count * sizeof(double)));
    }
    for (int k = 0; k < count; k++) {
        const double below = self->terms[0][k], above = self->terms[2][k], per_span = 1 / gap_of(self, k);
        const double curvature = (2 * self->terms[1][k] - below - above) * per_span * per_span;
        const double precision = self->now[k].own_precision = curvature > 0 && curvature < INFINITY ? curvature : 0;
        self->now[k].own_shift =
            isfinite(curvature) ? 0.5 * (above - below) * per_span + precision * self->fit[k].centre : 0;
    }
}

static double precision_of(const b2c_filter *self, int k) {
    return self->now[k].own_precision + self->fit[k].precision;
}
static double shift_of(const b2c_filter *self, int k) { return self->now[k].own_shift + self->fit[k].shift; }

static void set_own_pseudo_likelihoods(b2c_filter *self) {
    for (int k = 0; k < self->plan->first_innovation; k++) {
        self->state->pseudo_precision[self->cells[k].cell] = precision_of(self, k);
        self->state->pseudo_shift[self->cells[k].cell] = shift_of(self, k);
    }
}

static void put_at_end(b2c_filter *self, const b2c_wave *wave, int end) {
    for (int k = wave->first; k < wave->end; k++) self->state->value[self->cells[k].cell] = self->fit[k].end[end];
}

static void carry_back(b2c_filter *self, const b2c_wave *wave) {
    b2c_state *state = self->state;
    put_at_end(self, wave, 0);
    b2c_run_steps(&wave->states, state);
    for (int k = wave->first; k < wave->end; k++) self->now[k].intercept = state->value[self->cells[k].state];
    put_at_end(self, wave, 1);
    b2c_run_steps(&wave->states, state);
    for (int k = wave->first; k < wave->end; k++) {
        found *now = &self->now[k];
        now->slope = (state->value[self->cells[k].state] - now->intercept) / self->fit[k].run;
        now->intercept -= now->slope * self->fit[k].start;
        state->pseudo_precision[self->cells[k].cell] = b2c_square(now->slope) * precision_of(self, k);
        state->pseudo_shift[self->cells[k].cell] =
            now->slope * (shift_of(self, k) - precision_of(self, k) * now->intercept);
    }
}

void b2c_filter_forward(b2c_filter *self) {
    b2c_state *state = self->state;
    observe(self);
    set_own_pseudo_likelihoods(self);
    for (int k = 0; k < self->plan->anchor_count; k++) {
        const int cell = self->cells[k].cell;
        const double spread = state->spread[cell] = 1 / sqrt(precision_of(self, k));
        const double x = state->value[cell] =
            b2c_from_unconstrained(self->graph, cell, spread * (spread * shift_of(self, k) + state->standard[cell]));
        state->log_density += self->now[k].intercept = log(spread * b2c_unconstrained_slope(self->graph, cell, x));
    }
    for (const b2c_wave *wave = self->plan->waves.at; wave != self->plan->waves.at + self->plan->waves.count; wave++) {
        b2c_run_steps(&wave->forward, state);
        carry_back(self, wave);
        b2c_run_steps(&wave->placements, state);
        b2c_run_steps(&wave->states, state);
    }
}

void b2c_itemise_anchors(const b2c_filter *self, const int *group_of, double *totals) {
    const b2c_ints *slots = &self->target->plan->non_centred;
    for (const int *slot = slots->at; self->plan->anchor_count && slot != slots->at + slots->count; slot++) {
        const int k = self->plan->place_of[self->target->plan->cell[*slot]];
        if (k >= 0 && k < self->plan->anchor_count) totals[group_of[*slot]] += self->now[k].intercept;
    }
}

static void keep_states(b2c_filter *self, int first, int end) {
    for (int k = first; k < end; k++) {
        self->now[k].value = self->state->value[self->cells[k].state];
        self->now[k].adjoint = self->state->adjoint[self->cells[k].state];
    }
}

static void restore_states(b2c_filter *self, int first, int end) {
    for (int k = first; k < end; k++) {
        self->state->value[self->cells[k].state] = self->now[k].value;
        self->state->adjoint[self->cells[k].state] = self->now[k].adjoint;
    }
}

void b2c_filter_present_cells(b2c_filter *self) {
    b2c_state *state = self->state;
    double *innovations = self->terms[0];
    keep_states(self, 0, self->plan->cells.count);
    observe(self);
    restore_states(self, 0, self->plan->cells.count);
    set_own_pseudo_likelihoods(self);
    for (const b2c_wave *wave = self->plan->waves.at; wave != self->plan->waves.at + self->plan->waves.count; wave++) {
        for (int k = wave->first; k < wave->end; k++) innovations[k] = state->value[self->cells[k].cell];
        carry_back(self, wave);
        for (int k = wave->first; k < wave->end; k++) state->value[self->cells[k].cell] = innovations[k];
        restore_states(self, wave->first, wave->end);
    }
    for (int k = 0; k < self->plan->anchor_count; k++) {
        const int cell = self->cells[k].cell;
        const double spread = state->spread[cell] = 1 / sqrt(precision_of(self, k));
        state->standard[cell] =
            b2c_to_unconstrained(self->graph, cell, state->value[cell]) / spread - spread * shift_of(self, k);
    }
}

/* Of a cell's own pseudo-likelihood, from the adjoint of its standardised coordinate. */
static void find_adjoints(const b2c_filter *self, int k) {
    const b2c_state *state = self->state;
    const int cell = self->cells[k].cell;
    const double spread = state->spread[cell], x = state->value[cell];
    const double u = b2c_to_unconstrained(self->graph, cell, x);
    const double by_shift = self->now[k].by_shift = state->standard_adjoint[cell] * spread;
    self->now[k].by_precision = -by_shift * (u - 0.5 * state->standard[cell] * spread) - 0.5 * spread * spread;
}

/* The states' values stay as they are, since only their adjoints and their parents are read. */
static void pass_back_secant(b2c_filter *self, const b2c_wave *wave) {
    b2c_state *state = self->state;
    double *const *by_end = self->terms, *innovations = self->terms[ENDS];
    keep_states(self, wave->first, wave->end);
    for (int k = wave->first; k < wave->end; k++) {
        found *now = &self->now[k];
        find_adjoints(self, k);
        const double precision = precision_of(self, k), by_intercept = -now->slope * precision * now->by_shift;
        const double by_slope = 2 * now->slope * precision * now->by_precision +
                                (shift_of(self, k) - precision * now->intercept) * now->by_shift;
        by_end[1][k] = (by_slope - by_intercept * self->fit[k].start) / self->fit[k].run;
        by_end[0][k] = by_intercept - by_end[1][k];
        now->by_precision = now->slope * (now->slope * now->by_precision - now->intercept * now->by_shift);
        now->by_shift *= now->slope;
        innovations[k] = state->value[self->cells[k].cell];
    }
    for (int end = 0; end < ENDS; end++) {
        put_at_end(self, wave, end);
        for (int k = wave->first; k < wave->end; k++) state->adjoint[self->cells[k].state] = by_end[end][k];
        b2c_run_steps(&wave->state_gradients, state);
    }
    for (int k = wave->first; k < wave->end; k++) state->value[self->cells[k].cell] = innovations[k];
    restore_states(self, wave->first, wave->end);
}

static void pass_back_parabolas(b2c_filter *self) {
    const b2c_steps *steps = &self->plan->gradients;
    const int count = self->plan->cells.count;
    const double log_density = self->state->log_density;
    for (int k = 0; k < count; k++) {
        const found *now = &self->now[k];
        const double per_span = 1 / gap_of(self, k), tilt = now->own_shift != 0 ? 0.5 * now->by_shift * per_span : 0;
        const double bend = now->own_precision > 0
                                ? (now->by_precision + self->fit[k].centre * now->by_shift) * per_span * per_span
                                : 0;
        self->terms[0][k] = -bend - tilt, self->terms[1][k] = 2 * bend, self->terms[2][k] = tilt - bend;
    }
    keep_states(self, 0, count);
    for (int p = 0; p < PROBES; p++) {
        for (int k = 0; k < count; k++) self->state->value[self->cells[k].state] = self->fit[k].probe[p];
        for (const b2c_step *step = steps->at; step != steps->at + steps->count; step++) {
            const int *owner = step->owners.column->cell;
            for (int row = 0; row < b2c_lanes(step->rows); row++)
                self->weights[row] = row < step->rows->count ? self->terms[p][owner[row]] : 0;
            step->run(self->state, &(b2c_rows){step->rows->count, step->rows->column, self->weights});
        }
    }
    restore_states(self, 0, count);
    self->state->log_density = log_density;
}

/* By the unconstrained value of an anchor: its gradient, with that of its log Jacobian. */
static double anchor_gradient(const b2c_filter *self, int cell) {
    const double low = self->graph->low[cell], high = self->graph->high[cell], x = self->state->value[cell];
    return self->state->adjoint[cell] * b2c_unconstrained_slope(self->graph, cell, x) +
           (isinf(low) ? 0 : 1 - 2 * (x - low) / (high - low));
}

void b2c_filter_backward(b2c_filter *self) {
    b2c_state *state = self->state;
    for (const b2c_wave *wave = self->plan->waves.at + self->plan->waves.count; wave != self->plan->waves.at;) {
        b2c_run_steps(&(--wave)->state_gradients, state);
        b2c_run_steps(&wave->placed_gradients, state);
        pass_back_secant(self, wave);
        b2c_run_steps(&wave->backward, state);
    }
    for (int k = 0; k < self->plan->anchor_count; k++)
        state->standard_adjoint[self->cells[k].cell] =
            anchor_gradient(self, self->cells[k].cell) * state->spread[self->cells[k].cell];
    for (int k = 0; k < self->plan->first_innovation; k++) find_adjoints(self, k);
    pass_back_parabolas(self);
}

/* ---- Fitting ---- */

static double scale_of_state(const b2c_filter *self, int k, double x) {
    return k < self->plan->first_innovation ? b2c_to_unconstrained(self->graph, self->cells[k].cell, x) : x;
}

static void include(moments *of, double x, int earlier) {
    const double deviation = x - of->mean;
    of->mean += deviation / (earlier + 1);
    of->variance += (deviation * (x - of->mean) - of->variance) / (earlier + 1);
}

/* As the errors shrink, a state goes to where its observations alone would put it. So that is where a parabola on the
 * log or logit scale must be right. */
void b2c_centre_filter(b2c_filter *self, const b2c_window *window) {
    b2c_context *context = self->target->context;
    const int count = self->plan->cells.count;
    moments *states = B2C_NEW(context->scratch, moments, 2 * count), *cells = states + count;
    for (int n = 0; n < window->stored; n++) {
        b2c_visit(self->target, b2c_state_at(window, n));
        for (int k = 0; k < count; k++) {
            include(&states[k], scale_of_state(self, k, self->state->value[self->cells[k].state]), n);
            include(&cells[k],
                    b2c_to_unconstrained(self->graph, self->cells[k].cell, self->state->value[self->cells[k].cell]), n);
        }
    }
    for (int k = 0; k < count; k++) centre_on(self, k, states[k], cells[k]);
    for (int round = 0; round < RECENTRINGS; round++) {
        observe(self);
        for (int k = 0; k < self->plan->first_innovation; k++) {
            const double reach = REACH * sd_of(states[k]), best = self->now[k].own_shift / self->now[k].own_precision;
            if (isfinite(best)) self->fit[k].centre = states[k].mean + fmax(-reach, fmin(reach, best - states[k].mean));
            set_probes(self, k);
        }
    }
}

void b2c_find_unfiltered_gradient(const b2c_filter *self, int cell, double *u, double *gradient) {
    const int k = self->plan->place_of[cell], state = self->cells[k].state;
    const double x = self->state->value[state],
                 slope = state == cell ? b2c_unconstrained_slope(self->graph, cell, x) : 1;
    *u = scale_of_state(self, k, x);
    *gradient = (k < self->plan->anchor_count ? anchor_gradient(self, cell) : slope * self->state->adjoint[state]) -
                (self->now[k].own_shift - self->now[k].own_precision * *u);
}

/* An anchor has no prior of its own to keep its spread finite. */
void b2c_keep_unfiltered(b2c_filter *self, int cell, double precision, double shift) {
    const int k = self->plan->place_of[cell];
    fitted *fit = &self->fit[k];
    const double least = k < self->plan->anchor_count ? 1 / b2c_square(WIDEST_ANCHOR * REACH * fit->span) : 0;
    fit->precision = precision + least, fit->shift = shift + least * fit->centre;
}
