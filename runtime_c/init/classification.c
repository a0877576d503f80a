/* A start by classification, as in k-means (Celeux and Govaert 1992).
 *
 * Latent classes have a false mode in which one class takes all the rows, and a large variance excuses the misfit; or a
 * group's effect has strayed so far that its class is empty. With much data nearly every start ends there, and stays. So
 * the effects are pooled, and each row is given the class that suits its data best, however rare that class has become. */
#include "init/b2c_init.h"

int b2c_has_classes(const b2c_model *model) {
    for (const b2c_colour *colour = model->colours.at; colour != model->colours.at + model->colours.count; colour++)
        if (colour->update->classifies && colour->count > 1) return 1;
    return 0;
}

/* Of groups: each has its prior and several rows. */
static int are_effects(const b2c_colour *colour) {
    return !colour->kind.is_top_level && !colour->kind.is_discrete && colour->kind.size == 1 && !colour->bounds.count &&
           colour->sites[colour->count / 2].factor_count > 2;
}

static void pool_at_median(b2c_context *context, const b2c_colour *colour) {
    const int *cells = colour->cells.column->cell;
    b2c_position *position = &context->position;
    double *sorted = B2C_NEW(context->scratch, double, colour->count);
    for (int k = 0; k < colour->count; k++) sorted[k] = position->value[cells[k]];
    b2c_sort_numbers(sorted, colour->count);
    const double median = sorted[colour->count / 2];
    for (int k = 0; k < colour->count; k++)
        if (median > position->low[cells[k]] && median < position->high[cells[k]]) position->value[cells[k]] = median;
}

static void pool_effects(b2c_context *context) {
    const b2c_model *model = context->model;
    double *before = B2C_NEW(context->scratch, double, model->unknowns.count);
    b2c_save_unknowns(context, before);
    for (const b2c_colour *colour = model->colours.at; colour != model->colours.at + model->colours.count; colour++)
        if (are_effects(colour)) pool_at_median(context, colour);
    b2c_refresh_all(context);
    if (!isfinite(b2c_log_joint(context))) b2c_restore_unknowns(context, before);
    b2c_empty(context->scratch);
}

void b2c_classify(b2c_schedule *schedule) {
    pool_effects(schedule->context);
    schedule->context->phase = B2C_CLASSIFYING;
    for (int k = 0; k < B2C_FEWEST_SWEEPS / 2; k++) b2c_make_moves(schedule);
}
