/* One chain's tuning, lent to another.
 *
 * The borrower keeps its own position, which came from its own search for a start, so chains that have found different
 * modes still disagree. It goes on tuning itself until it is where the lender is, and then tries the lender's moves as
 * they stand. If they serve it badly, it goes back to what it had. */
#include "adapt/b2c_warm_up.h"
#include "target/marginal/b2c_marginal.h"

/* The auxiliary moves are left out, since they belong to the modes that each chain has found. */
static void archive_tuning(void *schedule, b2c_archive *archive) {
    archive->is_tuning = 1;
    b2c_archive_competing_moves(schedule, archive);
}

int b2c_can_share(const b2c_warm_up *w) {
    const b2c_schedule *schedule = w->schedule;
    for (int t = 0; t < w->context->model->targets.count; t++)
        if (w->context->targets[t]->is_relabelled) return 0;
    return !b2c_has_auxiliary_move(schedule);
}

static const b2c_trial *main_trial(const b2c_warm_up *w) {
    const b2c_trial *main = NULL;
    for (const b2c_trial *trial = w->trials; w->stage == B2C_WARM && trial != w->trials + w->trial_count; trial++)
        if (trial->scheduled->frequency == 1 && trial->has_mixed && (!main || trial->cost < main->cost)) main = trial;
    return main;
}

double b2c_foreseen_cost(const b2c_warm_up *w) {
    const b2c_trial *main = main_trial(w);
    return main ? main->cost * w->schedule->work / main->work : INFINITY;
}

void b2c_lend(const b2c_warm_up *lender, b2c_warm_up *w) {
    const b2c_trial *main = main_trial(lender);
    const int watched = w->context->model->watched.count;
    b2c_loan *loan = &w->loan;
    loan->length = (int)fmax(B2C_FIRST_WINDOW, 2 * main->time);
    loan->tuning = b2c_to_bytes(w->arena, archive_tuning, lender->schedule);
    loan->version = lender->context->position.version;
    for (int k = 0; k < watched; k++)
        loan->home[k] = (struct b2c_spread){main->features[2 * k].mean, sqrt(main->features[2 * k].variance)};
}

/* No cache that came with the tuning may be believed. */
static void take_tuning(b2c_warm_up *w, b2c_bytes tuning) {
    b2c_context *context = w->context;
    b2c_complete(context);
    b2c_from_bytes(tuning, archive_tuning, w->schedule);
    for (int t = 0; t < context->model->targets.count; t++) context->targets[t]->is_rounded = 0;
    context->position.version += 1 + w->loan.version;
    w->loan.version = 0;
}

int b2c_has_arrived(const b2c_warm_up *w) {
    const b2c_model *model = w->context->model;
    int is_near = 1;
    for (int k = 0; k < model->watched.count; k++) {
        const int cell = model->watched.at[k];
        const double u = b2c_to_unconstrained(&model->graph, cell, w->context->position.value[cell]);
        is_near &= fabs(u - w->loan.home[k].mean) <= B2C_FAR_APART * w->loan.home[k].sd;
    }
    return is_near;
}

/* A group that is in a mode of its own shows as trajectories that are retried, or as cells that stand still. */
static int is_well_served(b2c_warm_up *w) {
    const int traces = b2c_trace_count(w->context->model);
    if (w->left < w->loan.length) return 0;
    b2c_run_next_window(w, w->loan.length, INFINITY);
    b2c_trial trial = {.features = B2C_NEW(w->context->scratch, b2c_variogram, 2 * traces)};
    b2c_measure_mixing(&trial, &w->window, traces);
    double motion = 0;
    for (int k = 0; k < traces - 1; k++)
        motion += w->loan.home[k].sd ? trial.features[2 * k].variance / b2c_square(w->loan.home[k].sd) : 1;
    return w->window.work < B2C_CLEAR_GAIN * w->schedule->work && B2C_GAIN_OF_A_FIT * motion >= traces - 1;
}

int b2c_try_loan(b2c_warm_up *w) {
    const b2c_bytes own = b2c_to_bytes(w->arena, archive_tuning, w->schedule);
    const b2c_phase phase = w->context->phase;
    take_tuning(w, w->loan.tuning);
    w->context->phase = B2C_SAMPLING;
    int is_taken = is_well_served(w);
    for (int round = 0; is_taken && w->window.is_climbing; round++)
        is_taken = round < B2C_SETTLING_WINDOWS && is_well_served(w);
    w->context->phase = phase;
    if (!is_taken) take_tuning(w, own);
    b2c_release(w->arena, own.at);
    return is_taken;
}

void b2c_end_loan(b2c_warm_up *w) {
    b2c_release(w->arena, w->loan.tuning.at);
    w->loan.tuning = (b2c_bytes){0};
}
