#include "schedule/b2c_schedule.h"
#include "target/marginal/b2c_marginal.h"

void b2c_plan_moves(b2c_planner *planner) {
    b2c_model *model = planner->model;
    for (const b2c_move_type *const *type = b2c_move_types; *type; type++) {
        const int earlier = model->moves.count;
        const char *reason = (*type)->propose(planner);
        for (int m = earlier; m < model->moves.count; m++) model->moves.at[m].type = *type;
        if (reason)
            B2C_PUSH(&model->arena, model->plan) =
                (b2c_plan_entry){.key = (*type)->key, .move = (*type)->name, .reason = reason, .is_declined = 1};
    }
}

void b2c_init_schedule(b2c_schedule *schedule, b2c_context *context) {
    const b2c_model *model = context->model;
    if (model->marginal) context->marginal = b2c_new_marginal(model->marginal, context->arena);
    context->targets = B2C_NEW(context->arena, b2c_target *, model->targets.count);
    for (int t = 0; t < model->targets.count; t++) context->targets[t] = b2c_new_target(model->targets.at[t], context);
    schedule->context = context;
    schedule->count = model->moves.count;
    schedule->moves = B2C_NEW(context->arena, b2c_scheduled, model->moves.count);
    for (int m = 0; m < model->moves.count; m++) {
        const b2c_move *move = schedule->moves[m].move = &model->moves.at[m];
        schedule->moves[m].state = move->type->create(move, context);
        schedule->moves[m].frequency = move->role == B2C_BASELINE || move->role == B2C_ALWAYS;
        if (move->role == B2C_BASELINE) schedule->baseline = m, schedule->work = move->least_cost;
    }
}

static void archive_targets(b2c_context *context, b2c_archive *archive) {
    for (int t = 0; t < context->model->targets.count; t++) {
        b2c_set_scope(archive, "target %d: ", context->targets[t]->plan->options);
        b2c_archive_target(context->targets[t], archive);
    }
}

static void archive_move(b2c_schedule *schedule, b2c_scheduled *each, b2c_archive *archive) {
    int use = 0;
    while (each - use != schedule->moves && each[-use - 1].move->type == each->move->type) use++;
    b2c_set_scope(archive, "%s %d: ", each->move->type->key, use);
    B2C_ARCHIVE_OPTIONAL(archive, "frequency", each->frequency);
    B2C_ARCHIVE_OPTIONAL(archive, "credit", each->credit);
    B2C_ARCHIVE_OPTIONAL(archive, "calls", each->calls);
    B2C_ARCHIVE_OPTIONAL(archive, "attempts", each->info.attempts);
    B2C_ARCHIVE_OPTIONAL(archive, "accepted", each->info.accepted);
    B2C_ARCHIVE_OPTIONAL(archive, "divergences", each->info.divergences);
    B2C_ARCHIVE_OPTIONAL(archive, "work", each->info.work);
    B2C_ARCHIVE_OPTIONAL(archive, "reason", each->reason);
    const int is_in_use = each->frequency || each->calls || each->move->role == B2C_COMPANION;
    if (each->move->type->archive && (is_in_use || archive->is_tuning)) each->move->type->archive(each->state, archive);
}

/* A move that is newer than the archive stays as it was created. One that is gone must not have been the main move. */
void b2c_archive_competing_moves(b2c_schedule *schedule, b2c_archive *archive) {
    int has_main_move = 0;
    b2c_set_scope(archive, "schedule: ");
    B2C_ARCHIVE(archive, "work", schedule->work);
    archive_targets(schedule->context, archive);
    for (b2c_scheduled *each = schedule->moves; each != schedule->moves + schedule->count; each++) {
        if (each->move->role < B2C_AUXILIARY) archive_move(schedule, each, archive);
        has_main_move |= each->move->role <= B2C_PRIMARY && each->frequency == 1;
    }
    archive->is_complete &= has_main_move || archive->is_tuning;
}

void b2c_archive_schedule(b2c_schedule *schedule, b2c_archive *archive) {
    b2c_set_scope(archive, "schedule: ");
    B2C_ARCHIVE(archive, "iterations", schedule->iterations);
    B2C_ARCHIVE_OPTIONAL(archive, "last with a target", schedule->last_with_target);
    if (schedule->last_with_target >= schedule->count) schedule->last_with_target = 0;
    b2c_archive_competing_moves(schedule, archive);
    for (b2c_scheduled *each = schedule->moves; each != schedule->moves + schedule->count; each++)
        if (each->move->role >= B2C_AUXILIARY) archive_move(schedule, each, archive);
}

int b2c_has_auxiliary_move(const b2c_schedule *schedule) {
    for (const b2c_scheduled *each = schedule->moves; each != schedule->moves + schedule->count; each++)
        if (each->move->role == B2C_AUXILIARY && each->frequency) return 1;
    return 0;
}

static void check_cancelled(b2c_schedule *schedule) {
    b2c_watcher *watcher = &schedule->watcher;
    if (watcher->progress && schedule->iterations - watcher->told >= watcher->period) {
        watcher->told = schedule->iterations;
        if (watcher->progress(watcher->context, schedule->iterations)) B2C_STORE(schedule->is_cancelled, 1);
    }
    if (!B2C_LOAD(schedule->is_cancelled)) return;
    B2C_STORE(schedule->is_cancelled, 0);
    b2c_fail(schedule->context->arena->on_error, B2C_CANCELLED, "the chain was cancelled");
}

static double step(b2c_schedule *schedule, b2c_scheduled *each) {
    b2c_context *context = schedule->context;
    const b2c_move *move = each->move;
    b2c_target *target = move->target ? b2c_target_of(move, context) : NULL;
    const double before = each->info.work;
    const int marginalises =
        target ? target->marginal != NULL : move->role == B2C_PRIMARY && move->covers == B2C_MARGINALISED_SITES;
    if (context->position.is_incomplete && !marginalises) {
        b2c_complete(context);
        each->info.work += context->marginal->plan->draw_work;
    }
    const int64_t divergences = each->info.divergences;
    if (target) target->work = 0;
    move->type->step(each->state, context, &each->info);
    if (target) each->info.work += target->work;
    if (each->info.divergences > divergences) schedule->last_divergent = schedule->iterations + 1;
    each->calls++;
    return each->info.work - before;
}

/* While cells have rounded, only the target that holds their coordinates sees the position as it is. The other moves
 * wait; or in warm-up, where they may be running alone, give way to it. */
static b2c_scheduled *or_holder(const b2c_schedule *schedule, b2c_scheduled *each) {
    b2c_scheduled *holder = &schedule->moves[schedule->last_with_target];
    if (!holder->move->target || each->move->target == holder->move->target || each->move->role == B2C_ALWAYS ||
        !b2c_target_of(holder->move, schedule->context)->is_rounded)
        return each;
    return schedule->context->phase == B2C_TUNING ? holder : holder->frequency ? NULL : each;
}

double b2c_make_moves(b2c_schedule *schedule) {
    double work = 0;
    check_cancelled(schedule);
    for (b2c_scheduled *each = schedule->moves; each != schedule->moves + schedule->count; each++) {
        if ((each->credit += each->frequency) < 1) continue;
        each->credit -= 1;
        b2c_scheduled *made = or_holder(schedule, each);
        if (!made) continue;
        work += step(schedule, made);
        if (made->move->companion) work += step(schedule, &schedule->moves[made->move->companion]);
        if (made->move->target) schedule->last_with_target = (int)(made - schedule->moves);
    }
    return work;
}

double b2c_iterate(b2c_schedule *schedule) {
    const double work = b2c_make_moves(schedule);
    B2C_STORE(schedule->iterations, schedule->iterations + 1);
    return work;
}
