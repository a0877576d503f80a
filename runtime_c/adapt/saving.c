/* Warm-up as named fields. Only the library that saved it need load it. */
#include "adapt/b2c_warm_up.h"

/* Its traces have been judged by then. */
static void archive_window(b2c_window *window, b2c_archive *archive, int width, b2c_arena *arena) {
    const int room = b2c_room_for_states(width);
    B2C_ARCHIVE(archive, "length", window->length);
    B2C_ARCHIVE(archive, "stored", window->stored);
    B2C_ARCHIVE(archive, "work", window->work);
    B2C_ARCHIVE(archive, "has mixed", window->has_mixed);
    B2C_ARCHIVE(archive, "is climbing", window->is_climbing);
    if (window->stored < 0 || window->stored > room) archive->is_complete = window->stored = 0;
    if (b2c_is_loading(archive)) window->states = B2C_NEW(arena, double, (size_t)room *(size_t)(window->width = width));
    B2C_ARCHIVE_ARRAY(archive, "states", window->states, (size_t)window->stored * (size_t)width);
}

static void archive_trial(const b2c_warm_up *w, b2c_trial *trial, b2c_archive *archive) {
    int move = b2c_is_loading(archive) ? 0 : (int)(trial->scheduled - w->schedule->moves);
    B2C_ARCHIVE(archive, "move", move);
    trial->scheduled = &w->schedule->moves[move];
    B2C_ARCHIVE(archive, "windows", trial->windows);
    B2C_ARCHIVE(archive, "length", trial->length);
    B2C_ARCHIVE(archive, "work", trial->work);
    B2C_ARCHIVE(archive, "cost", trial->cost);
    B2C_ARCHIVE(archive, "time", trial->time);
    B2C_ARCHIVE(archive, "is finished", trial->is_finished);
    B2C_ARCHIVE(archive, "fits target", trial->fits_target);
    B2C_ARCHIVE(archive, "is stiff", trial->is_stiff);
    B2C_ARCHIVE(archive, "has mixed", trial->has_mixed);
    B2C_ARCHIVE_ARRAY(archive, "features", trial->features, 2 * b2c_trace_count(w->context->model));
}

static void archive_modes(b2c_context *context, b2c_archive *archive) {
    b2c_set_scope(archive, "modes: ");
    b2c_archive_modes(context, archive);
    B2C_ARCHIVE(archive, "are joined", context->modes.are_joined);
    B2C_ARCHIVE(archive, "differ in shape", context->modes.differ_in_shape);
}

static void archive_loan(b2c_warm_up *w, b2c_archive *archive) {
    b2c_loan *loan = &w->loan;
    b2c_set_scope(archive, "loan: ");
    B2C_ARCHIVE(archive, "size", loan->tuning.size);
    if (!loan->tuning.size) return;
    if (b2c_is_loading(archive)) loan->tuning.at = B2C_NEW(w->arena, char, loan->tuning.size);
    B2C_ARCHIVE_ARRAY(archive, "tuning", loan->tuning.at, loan->tuning.size);
    B2C_ARCHIVE(archive, "version", loan->version);
    B2C_ARCHIVE(archive, "length", loan->length);
    B2C_ARCHIVE_ARRAY(archive, "home", loan->home, w->context->model->watched.count);
}

void b2c_archive_warm_up(b2c_warm_up *w, b2c_archive *archive) {
    const int width = w->context->model->unknowns.count;
    b2c_set_scope(archive, "warm-up: ");
    B2C_ARCHIVE(archive, "phase", w->context->phase);
    B2C_ARCHIVE(archive, "left", w->left);
    B2C_ARCHIVE(archive, "spent", w->spent);
    B2C_ARCHIVE(archive, "has mixed", w->has_mixed);
    B2C_ARCHIVE(archive, "fitted", w->fitted);
    B2C_ARCHIVE(archive, "was climbing", w->was_climbing);
    B2C_ARCHIVE(archive, "work of the pool", w->pool.work);
    B2C_ARCHIVE(archive, "trial count", w->trial_count);
    B2C_ARCHIVE_ARRAY(archive, "shares", w->shares, w->schedule->count);
    if (w->trial_count > w->schedule->count) archive->is_complete = w->trial_count = 0;
    for (int t = 0; t < w->trial_count; t++) {
        b2c_set_scope(archive, "trial %d: ", t);
        archive_trial(w, &w->trials[t], archive);
    }
    archive_modes(w->context, archive);
    archive_loan(w, archive);
    if (w->stage != B2C_IN_TRIALS) return;
    b2c_set_scope(archive, "window: ");
    archive_window(&w->window, archive, width, w->window_arena);
    b2c_set_scope(archive, "pool: ");
    archive_window(&w->pool.kept, archive, width, w->arena);
}
