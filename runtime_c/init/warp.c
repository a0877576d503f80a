/* Cells that bound one another, such as the dates of phases in order, can start huddled together, and no one of them
 * can then leave. A warp of the whole line keeps their order, and moves them all at once. It only serves a start. */
#include "init/b2c_init.h"

static int is_warped(const b2c_graph *graph, int cell) {
    const int prior = b2c_prior_of(graph, cell);
    return prior >= 0 && graph->role[prior] & B2C_HAS_MOVING_BOUNDS && !b2c_is_discrete(graph, cell);
}

static int is_bounded_by_another(const b2c_graph *graph, int cell) {
    const int prior = b2c_prior_of(graph, cell);
    for (int column = 1; column < b2c_statement_of(graph, prior)->column_count; column++) {
        const b2c_cells bound = b2c_cells_of(graph, prior, column);
        if (bound.reference->flags & (B2C_BOUNDING | B2C_CENSORING) && b2c_is_random(graph, bound.reference) &&
            is_warped(graph, bound.start))
            return 1;
    }
    return 0;
}

/* It takes `from` to `to`, is linear to either side, and leaves what lies beyond `low` and `high`. Either may be
 * infinite, and that side is then shifted. */
typedef struct {
    double low, high, from, to;
} warp;

static warp draw_warp(b2c_context *context, const b2c_ints *cells) {
    b2c_rng *rng = &context->rng;
    const double *value = context->position.value;
    warp w = {-INFINITY, INFINITY, value[cells->at[(int)(b2c_uniform(rng) * cells->count)]], 0};
    for (int k = 0; k < 2; k++) {
        const double end = value[cells->at[(int)(b2c_uniform(rng) * cells->count)]];
        if (end != w.from) *(end < w.from ? &w.low : &w.high) = end;
    }
    const double end = isfinite(w.low) ? w.low : w.high, luck = b2c_uniform(rng);
    w.to = isfinite(w.high - w.low) ? w.low + luck * (w.high - w.low)
                                    : end + (w.from - end) * pow(B2C_WIDEST_STEP, b2c_normal(rng) / 2);
    return w;
}

/* Returns the log Jacobian. */
static double apply(warp w, double *x) {
    const double end = *x < w.from ? w.low : w.high, slope = isfinite(end) ? (w.to - end) / (w.from - end) : 1;
    if (*x <= w.low || *x >= w.high) return 0;
    *x = w.to + slope * (*x - w.from);
    return log(slope);
}

void b2c_warp_ordered_cells(b2c_context *context) {
    const b2c_model *model = context->model;
    b2c_ints cells = {0};
    int links = 0;
    if (!model->graph.has_moving_bounds) return;
    for (const int *cell = model->unknowns.column->cell, *end = cell + model->unknowns.count; cell != end; cell++)
        if (is_warped(&model->graph, *cell))
            links += is_bounded_by_another(&model->graph, B2C_PUSH(context->scratch, cells) = *cell);
    double *before = B2C_NEW(context->scratch, double, model->unknowns.count), here = b2c_log_joint(context);
    const double affordable = B2C_MILLISECOND / (2 * (model->density.work + model->refresh.work + cells.count));
    b2c_save_unknowns(context, before);
    for (int trial = 0; links > 2 && trial < fmin(2 * cells.count, affordable); trial++) {
        const warp w = draw_warp(context, &cells);
        double log_jacobian = 0;
        for (int k = 0; k < cells.count; k++) log_jacobian += apply(w, &context->position.value[cells.at[k]]);
        b2c_refresh_all(context);
        const double there = b2c_log_joint(context);
        if (there < INFINITY && there + log_jacobian - here > -b2c_exponential(&context->rng) &&
            b2c_is_within_bounds(context))
            b2c_save_unknowns(context, before), here = there;
        else
            b2c_restore_unknowns(context, before);
    }
    b2c_release(context->scratch, before), b2c_release(context->scratch, cells.at);
}
