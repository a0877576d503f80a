#include <string.h>

#include "state/b2c_context.h"

static double *copy_of(const b2c_model *model, b2c_arena *arena, const double *plane, size_t planes) {
    double *copy = B2C_NEW(arena, double, planes *(size_t)model->plane_size);
    return memcpy(copy, plane, (size_t)model->graph.space[B2C_RANDOM].size * sizeof *plane);
}

/* Pages of a plane that no move touches are never given memory. */
b2c_state b2c_new_workspace(const b2c_model *model, const b2c_position *position, b2c_rng *rng, b2c_arena *arena) {
    b2c_state state = {.rng = rng, .low = position->low, .high = position->high};
    b2c_init_state(&model->graph, arena, &state);
    state.value = position->value;
    state.standard = state.value + model->plane_size;
    state.adjoint = B2C_NEW(arena, double, 2 * (size_t)model->plane_size);
    state.standard_adjoint = state.adjoint + model->plane_size;
    double **planes[] = {&state.spread, &state.inverse_square, &state.inverse,  &state.linear, &state.square,
                         &state.log,    &state.log1m,          &state.set_aside};
    for (size_t k = 0; k < sizeof planes / sizeof *planes; k++) *planes[k] = B2C_NEW(arena, double, model->plane_size);
    return state;
}

void b2c_init_context(b2c_context *context, const b2c_model *model, b2c_arena *arena, b2c_arena *scratch) {
    const b2c_graph *graph = &model->graph;
    b2c_position *position = &context->position;
    context->model = model, context->arena = arena, context->scratch = scratch;
    position->value = copy_of(model, arena, graph->space[B2C_RANDOM].value, 2);
    position->low = graph->has_moving_bounds ? copy_of(model, arena, graph->low, 1) : graph->low;
    position->high = graph->has_moving_bounds ? copy_of(model, arena, graph->high, 1) : graph->high;
    position->version = 1;
    context->workspace = b2c_new_workspace(model, position, &context->rng, arena);
    context->crew.graph = graph, context->workspace.crew = &context->crew;
}

void b2c_refresh_all(b2c_context *context) {
    b2c_run_steps(&context->model->refresh, &context->workspace);
    context->position.version++;
}

void b2c_save_unknowns(const b2c_context *context, double *values) {
    const b2c_rows *unknowns = &context->model->unknowns;
    for (int k = 0; k < unknowns->count; k++) values[k] = context->position.value[unknowns->column->cell[k]];
}

void b2c_restore_unknowns(b2c_context *context, const double *values) {
    b2c_scatter(context->position.value, &context->model->unknowns, 0, values);
    context->position.is_incomplete = 0;
    b2c_refresh_all(context);
}

int b2c_place_among_unknowns(const b2c_model *model, int cell) {
    int low = 0;
    for (int high = model->unknowns.count - 1; low < high;) {
        const int middle = (low + high) / 2;
        if (model->unknowns.column->cell[middle] < cell)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static int is_unconstrained(const b2c_graph *graph, int cell) {
    return (graph->low[cell] == -INFINITY && graph->high[cell] == INFINITY) || b2c_is_discrete(graph, cell);
}

/* From each bound that there is; 1 for one that there is not. */
static double distance(double from, double to) { return isinf(to - from) ? 1 : fmax(to - from, B2C_SMALLEST_DRAW); }

double b2c_to_unconstrained(const b2c_graph *graph, int cell, double x) {
    return is_unconstrained(graph, cell) ? x : log(distance(graph->low[cell], x) / distance(x, graph->high[cell]));
}

double b2c_from_unconstrained(const b2c_graph *graph, int cell, double u) {
    const double low = graph->low[cell], high = graph->high[cell];
    if (is_unconstrained(graph, cell)) return u;
    return isinf(high) ? low + exp(u) : isinf(low) ? high - exp(-u) : low + (high - low) / (1 + exp(-u));
}

double b2c_unconstrained_slope(const b2c_graph *graph, int cell, double x) {
    const double low = graph->low[cell], high = graph->high[cell];
    return is_unconstrained(graph, cell) ? 1 : distance(low, x) * distance(x, high) / distance(low, high);
}

/* A cell that the search did not sum up, such as a discrete one, has an sd of 0. */
int b2c_nearest_mode(const b2c_context *context, const double *values, double *u) {
    const b2c_modes *modes = &context->modes;
    const b2c_rows *unknowns = &context->model->unknowns;
    double most = -INFINITY;
    int nearest = 0;
    for (int k = 0; k < unknowns->count; k++)
        u[k] = b2c_to_unconstrained(&context->model->graph, unknowns->column->cell[k], values[k]);
    for (int m = 0; m < modes->count; m++) {
        double log_density = 0;
        for (int k = 0; k < unknowns->count; k++)
            if (modes->sd[m][k] > 0)
                log_density -= 0.5 * b2c_square((u[k] - modes->mean[m][k]) / modes->sd[m][k]) + log(modes->sd[m][k]);
        if (log_density > most) most = log_density, nearest = m;
    }
    return nearest;
}

void b2c_archive_modes(b2c_context *context, b2c_archive *archive) {
    b2c_modes *modes = &context->modes;
    const int count = context->model->unknowns.count;
    B2C_ARCHIVE(archive, "modes", modes->count);
    for (int m = 0; m < modes->count && m < B2C_MOST_MODES; m++) {
        char mean[] = "mean 0", sd[] = "sd 0";
        mean[sizeof mean - 2] = sd[sizeof sd - 2] = (char)('0' + m);
        if (b2c_is_loading(archive))
            modes->mean[m] = B2C_NEW(context->arena, double, count),
            modes->sd[m] = B2C_NEW(context->arena, double, count);
        B2C_ARCHIVE_ARRAY(archive, mean, modes->mean[m], count);
        B2C_ARCHIVE_ARRAY(archive, sd, modes->sd[m], count);
    }
}
