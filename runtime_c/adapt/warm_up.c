#include <stdio.h>

#include "adapt/b2c_warm_up.h"
#include "target/marginal/b2c_marginal.h"

void b2c_run_next_window(b2c_warm_up *w, int length, double most_work) {
    b2c_empty(w->window_arena);
    w->window = b2c_run_window(w->schedule, (int)fmin(length, (double)w->left), most_work, w->window_arena);
    w->left -= w->window.length;
    w->spent += w->window.length * w->window.work;
}

static int64_t leave_position(b2c_warm_up *w) {
    b2c_complete(w->context);
    b2c_save_unknowns(w->context, w->present);
    return w->context->position.version;
}

static void return_to_position(b2c_warm_up *w, int64_t version) {
    if (w->context->position.version != version) b2c_restore_unknowns(w->context, w->present);
    b2c_empty(w->context->scratch);
}

static const b2c_window *best_states(const b2c_warm_up *w) { return w->pool.kept.stored ? &w->pool.kept : &w->window; }

static void fit_target(b2c_warm_up *w, const b2c_trial *trial) {
    const int64_t version = leave_position(w);
    b2c_fit_move(trial->scheduled, w->context, best_states(w));
    return_to_position(w, version);
}

static b2c_adaptation adapt(b2c_warm_up *w, b2c_scheduled *each) {
    b2c_adaptation result = {1, 0, NULL};
    if (each->move->type->adapt) {
        const int64_t version = leave_position(w);
        result = each->move->type->adapt(each->state, w->context,
                                         each->move->role == B2C_AUXILIARY ? best_states(w) : &w->window);
        return_to_position(w, version);
    }
    snprintf(each->reason, sizeof each->reason, "%s", result.share ? "" : result.reason);
    return result;
}

/* "The rest" are the moves that do not compete. */
static void adapt_the_rest(b2c_warm_up *w) {
    for (int m = 0; m < w->schedule->count; m++) {
        b2c_scheduled *each = &w->schedule->moves[m];
        if (each->move->role >= B2C_AUXILIARY && w->shares[m]) w->shares[m] = adapt(w, each).share;
    }
}

static double work_of_the_rest(const b2c_schedule *schedule) {
    double work = 0;
    for (int m = 0; m < schedule->count; m++)
        if (schedule->moves[m].move->role >= B2C_AUXILIARY) work += schedule->moves[m].info.work;
    return work;
}

static void stop_competing(b2c_schedule *schedule) {
    for (int m = 0; m < schedule->count; m++)
        if (schedule->moves[m].move->role <= B2C_PRIMARY) schedule->moves[m].frequency = 0;
}

static void run_alone(b2c_warm_up *w, b2c_trial *trial) {
    b2c_scheduled *each = trial->scheduled;
    const int64_t divergences = each->info.divergences;
    const double other_work = work_of_the_rest(w->schedule);
    stop_competing(w->schedule);
    each->frequency = 1;
    b2c_set_auxiliary_frequencies(w->schedule, w->shares, trial->work);
    b2c_run_next_window(w, trial->length, fmax(2 * trial->length * trial->work, B2C_GAIN_OF_A_FIT * B2C_WINDOW_WORK));
    trial->length = w->window.length;
    trial->work = w->window.work -= (work_of_the_rest(w->schedule) - other_work) / trial->length;
    trial->is_stiff = (double)(each->info.divergences - divergences) > B2C_STIFF_RATE * trial->length;
}

/* While they are cheap, longer windows show slow excursions and give a better fit; though a few coordinates are soon
 * fitted well enough. More is spent where the move is slow, or has a rival. */
static int is_long_enough(const b2c_warm_up *w, const b2c_trial *trial, double time) {
    const b2c_target_plan *target = trial->fits_target ? trial->scheduled->move->target : NULL;
    const int size = target ? target->size : w->context->model->watched.count;
    const double affordable =
        time < B2C_GAIN_OF_A_FIT && w->fitted < 2 ? 2 * B2C_MILLISECOND : B2C_WINDOW_WORK / B2C_MIXED_TIMES;
    const double cheap = fmin(affordable / trial->work, B2C_SHORTEST_TRIAL / 2 * size);
    return trial->length >= fmax(fmax(B2C_SHORTEST_TRIAL, B2C_TRIAL_TIMES * time), cheap) &&
           (!target || trial->length >= 2 * target->shared_count);
}

/* A leader spends what its followers save, on the move that is the best so far. A shorter window that did not mix shows
 * only the least that its move's time can be. */
static int has_followers_budget(const b2c_warm_up *w, const b2c_trial *trial) {
    for (const b2c_trial *other = w->trials; other != w->trials + w->trial_count; other++)
        if (other->windows && (other->has_mixed || other->length >= trial->length) &&
            other->time * other->work < trial->time * trial->work)
            return 0;
    return w->part == B2C_LEADER && trial->length < fmin(2 * B2C_SHORTEST_TRIAL, 2 * B2C_MIXED_TIMES * trial->time);
}

/* A move that has not mixed foretells a long run, which is worth more tuning unless another has. */
static int is_at_limit(const b2c_warm_up *w, const b2c_trial *trial) {
    if (has_followers_budget(w, trial)) return 0;
    const double patience = w->has_mixed ? 1 : B2C_GAIN_OF_A_FIT;
    return trial->length >= B2C_LONGEST_WINDOW ||
           (w->spent > patience * B2C_TUNING_WORK && trial->length >= B2C_SHORTEST_TRIAL / 2) ||
           (trial->length * trial->work > (w->has_mixed ? 1 : 2) * B2C_WINDOW_WORK &&
            trial->length + trial->has_mixed > 2 * B2C_FIRST_WINDOW);
}

/* What a move that is still being fitted may yet come to. The shorter its window was, the more it may gain. */
static double hopeful_cost(const b2c_trial *trial, double time) {
    const b2c_move *move = trial->scheduled->move;
    const double hope = fmin(1, (double)trial->length / B2C_SHORTEST_TRIAL) / B2C_GAIN_OF_A_FIT;
    return fmax(move->least_cost,
                trial->work * time * (move->is_in_reserve && B2C_GAIN_OF_A_FIT * time > trial->length ? 1 : hope));
}

/* A chain that climbs this late has left a false mode, which is all that the moves that failed were tried in. */
static void give_second_chances(b2c_warm_up *w, const b2c_trial *climber) {
    if (climber->length <= B2C_SHORTEST_TRIAL || w->spent > B2C_GAIN_OF_A_FIT * B2C_TUNING_WORK) return;
    for (b2c_trial *trial = w->trials; trial != w->trials + w->trial_count; trial++)
        if (trial != climber && trial->fits_target && !trial->has_mixed && trial->length > B2C_SHORTEST_TRIAL)
            trial->length = B2C_FIRST_WINDOW, trial->windows = 1, trial->is_finished = 0,
            trial->cost = trial->scheduled->move->least_cost;
}

/* One more window of one move. Returns 0 if it declines. */
static int advance(b2c_warm_up *w, b2c_trial *trial) {
    b2c_scheduled *each = trial->scheduled;
    if (!trial->windows) {
        trial->fits_target = each->move->target && !b2c_target_of(each->move, w->context)->is_fitted;
        w->fitted += trial->fits_target;
        trial->length = trial->fits_target
                            ? B2C_FIRST_WINDOW
                            : (int)fmax(B2C_FIRST_WINDOW, fmin(B2C_SHORTEST_TRIAL, B2C_WINDOW_WORK / trial->work));
    } else if (!is_at_limit(w, trial)) {
        trial->length *= 2;
    }
    if (trial->fits_target) fit_target(w, trial);
    if (!trial->windows++ && !adapt(w, each).share) return 0;
    run_alone(w, trial);
    const b2c_adaptation result = adapt(w, each);
    const double time = trial->time = b2c_measure_mixing(trial, &w->window, b2c_trace_count(w->context->model));
    const int is_known = !result.is_unsettled && !w->window.is_climbing && is_long_enough(w, trial, time);
    w->has_mixed |= trial->has_mixed = B2C_MIXED_TIMES * time < trial->length;
    const int stands_alone = trial->has_mixed || w->window.is_climbing || w->was_climbing;
    w->pool.kept.has_mixed = trial->has_mixed;
    b2c_add_to_pool(&w->pool, &w->window, stands_alone, w->arena);
    if ((w->was_climbing = w->window.is_climbing)) give_second_chances(w, trial);
    adapt_the_rest(w);
    trial->is_finished = is_known || (is_at_limit(w, trial) && !w->window.is_climbing) ||
                         trial->windows >= B2C_MOST_WINDOWS || w->left < trial->length;
    trial->cost =
        trial->is_finished || !trial->fits_target ? b2c_cautious_cost(trial, time) : hopeful_cost(trial, time);
    if (is_known && trial->fits_target && !each->move->target->non_centred.count) fit_target(w, trial);
    return result.share > 0;
}

static int is_fitted(const b2c_warm_up *w, const b2c_target_plan *target) {
    for (const b2c_trial *trial = w->trials; trial != w->trials + w->trial_count; trial++)
        if (trial->fits_target && trial->scheduled->move->target == target) return trial->is_finished;
    return 0;
}

/* The move that could yet be the cheapest, or NULL if none could beat one that is finished. */
static b2c_trial *most_promising(const b2c_warm_up *w) {
    const b2c_model *model = w->context->model;
    b2c_trial *best = NULL;
    for (b2c_trial *trial = w->trials; trial != w->trials + w->trial_count; trial++) {
        const b2c_move *move = trial->scheduled->move;
        if (move->needs_fitted_target && !is_fitted(w, move->target)) continue;
        const int is_luxury = !trial->windows && !move->needs_fitted_target && !b2c_is_insisted_on(model, trial);
        if (is_luxury && w->has_mixed && w->spent > B2C_TUNING_WORK) continue;
        if (move->is_in_reserve && trial->windows && !trial->has_mixed && !b2c_is_insisted_on(model, trial) &&
            w->spent > B2C_TUNING_WORK)
            continue;
        const int preference = best ? b2c_is_insisted_on(model, trial) - b2c_is_insisted_on(model, best) : 1;
        if (preference > 0 || (!preference && trial->cost < best->cost)) best = trial;
    }
    return best && !best->is_finished ? best : NULL;
}

static void list_trials(b2c_warm_up *w) {
    const b2c_schedule *schedule = w->schedule;
    for (b2c_scheduled *each = schedule->moves; each != schedule->moves + schedule->count; each++) {
        const b2c_move *move = each->move;
        const double least =
            move->least_cost + (move->companion ? schedule->moves[move->companion].move->least_cost : 0);
        if (move->role > B2C_PRIMARY) continue;
        b2c_trial *trial = &w->trials[w->trial_count++];
        *trial = (b2c_trial){.scheduled = each, .work = least, .cost = least, .features = trial->features};
        snprintf(each->reason, sizeof each->reason, "it was not worth a trial beside another move");
    }
}

/* A window flatters a fitted move if it sees only one of the posterior's shapes, or by luck misses a stiff corner. */
static int is_flattered(const b2c_warm_up *w, const b2c_scheduled *each) {
    if (!each->move->target) return 0;
    const int diverged = (double)each->info.divergences > B2C_STIFF_RATE * (double)each->calls;
    return w->context->modes.differ_in_shape || (diverged && each->move->is_in_reserve && each->move->target->number);
}

/* A target that is fitted poorly adds little but divergences. The first stays, since other moves lean on its fit. */
static int is_worth_mixing(const b2c_warm_up *w, const b2c_trial *trial, double least_cost) {
    if (is_flattered(w, trial->scheduled) && !b2c_is_insisted_on(w->context->model, trial)) return 0;
    if (!trial->fits_target) return trial->windows;
    const int is_exempt = !trial->scheduled->move->target->number || b2c_is_insisted_on(w->context->model, trial);
    if (!w->has_mixed)
        return trial->length >= B2C_SHORTEST_TRIAL / 2 && (is_exempt || !trial->scheduled->move->is_in_reserve);
    return is_exempt ? trial->is_finished || trial->has_mixed
                     : trial->is_finished && trial->cost < B2C_GAIN_OF_A_FIT * least_cost;
}

/* Returns 0 if no move needs another window. */
static int try_a_move(b2c_warm_up *w) {
    b2c_trial *trial = most_promising(w);
    if (!trial || w->left < (trial->windows ? B2C_FIRST_WINDOW : B2C_SHORTEST_TRIAL)) return 0;
    if (advance(w, trial)) return 1;
    if (trial->fits_target) b2c_target_of(trial->scheduled->move, w->context)->is_fitted = 0;
    for (w->trial_count--; trial != w->trials + w->trial_count; trial++) *trial = trial[1];
    return 1;
}

/* Those that declined get a second look. */
static void reconsider_the_rest(b2c_warm_up *w) {
    for (int m = 0; m < w->schedule->count; m++) w->shares[m] = 1;
    if (w->window.stored) adapt_the_rest(w);
}

static void follow(b2c_warm_up *w) {
    const int is_taken = b2c_try_loan(w);
    b2c_end_loan(w);
    if (!is_taken || w->stage == B2C_WARM) return;
    reconsider_the_rest(w);
    b2c_set_auxiliary_frequencies(w->schedule, w->shares, w->schedule->work);
    w->context->phase = B2C_SAMPLING;
    w->stage = B2C_WARM;
}

static void conclude(b2c_warm_up *w) {
    int tried = 0;
    double least = INFINITY;
    for (int t = 0; t < w->trial_count; t++)
        least = fmin(least, w->trials[t].is_finished ? w->trials[t].cost : INFINITY);
    for (const b2c_trial *trial = w->trials; trial != w->trials + w->trial_count; trial++)
        if (is_worth_mixing(w, trial, least))
            w->trials[tried++] = *trial;
        else if (trial->windows)
            snprintf(trial->scheduled->reason, sizeof trial->scheduled->reason, "another move did far better");
    reconsider_the_rest(w);
    stop_competing(w->schedule);
    b2c_mix_moves(w->schedule, w->trials, w->trial_count = tried);
    b2c_set_auxiliary_frequencies(w->schedule, w->shares, w->schedule->work);
}

static void sweep_until_level(b2c_warm_up *w, int brief) {
    for (int round = 0; round < B2C_SETTLING_WINDOWS && w->left >= 2 * brief; round++) {
        b2c_run_next_window(w, brief, INFINITY);
        if (!w->window.is_climbing) break;
    }
}

static void scatter_about_mode(b2c_warm_up *w, int count) {
    const int width = w->context->model->unknowns.count;
    w->window = (b2c_window){.length = count, .stored = count, .width = width};
    w->window.states = B2C_NEW(w->window_arena, double, (size_t)count *(size_t)width);
    for (int n = 0; n < count; n++) {
        b2c_draw_about_mode(*w->context->targets);
        b2c_complete(w->context);
        b2c_save_unknowns(w->context, b2c_state_at(&w->window, n));
    }
}

/* The auxiliary moves first run with the sweep alone, so that they can leave a poor mode before anything is fitted. */
static void settle(b2c_warm_up *w) {
    const double sweep_work = w->schedule->work;
    const int brief = (int)fmax(2 * B2C_FEWEST_STATES, fmin(2 * B2C_FIRST_WINDOW, B2C_MILLISECOND / sweep_work));
    if (w->stage == B2C_STARTED_AT_MODE)
        scatter_about_mode(w, brief);
    else
        sweep_until_level(w, brief);
    if (!w->window.stored) return;
    adapt_the_rest(w);
    b2c_set_auxiliary_frequencies(w->schedule, w->shares, sweep_work);
    if (w->schedule->work > sweep_work && w->left >= brief) b2c_run_next_window(w, brief, INFINITY);
}

b2c_warm_up b2c_new_warm_up(b2c_schedule *schedule, int64_t iterations, b2c_arena *arena, b2c_arena *window_arena) {
    const b2c_model *model = schedule->context->model;
    b2c_warm_up w = {.schedule = schedule, .context = schedule->context, .arena = arena, .window_arena = window_arena};
    w.left = iterations < 0 ? INT64_MAX : iterations;
    w.shares = B2C_NEW(arena, double, schedule->count);
    w.present = B2C_NEW(arena, double, model->unknowns.count);
    w.trials = B2C_NEW(arena, b2c_trial, schedule->count);
    for (int m = 0; m < schedule->count; m++) {
        w.shares[m] = 1;
        w.trials[m].features = B2C_NEW(arena, b2c_variogram, 2 * b2c_trace_count(model));
    }
    w.loan.home = B2C_NEW(arena, struct b2c_spread, model->watched.count);
    w.was_climbing = 1;
    return w;
}

/* Work decides what is tried, so a stage must not gain from a cache that a restored chain would lack. */
void b2c_continue_warm_up(b2c_warm_up *w) {
    b2c_context *context = w->context;
    context->position.version++;
    if (w->loan.tuning.size && (w->stage == B2C_WARM || b2c_has_arrived(w))) {
        follow(w);
    } else if (w->stage != B2C_IN_TRIALS) {
        const int can_tune = w->left >= B2C_LEAST_TO_TUNE;
        context->phase = B2C_SEARCHING;
        settle(w);
        context->phase = B2C_TUNING;
        if (can_tune) list_trials(w);
        w->stage = can_tune ? B2C_IN_TRIALS : B2C_WARM;
    } else if (!try_a_move(w)) {
        conclude(w);
        context->phase = B2C_SAMPLING;
        w->stage = B2C_WARM;
    }
}
