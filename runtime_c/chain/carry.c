/* Carrying a tuned chain over to other values of the data.
 *
 * All that the binder derived from the old values stays with the old model. The new chain takes only the position, the
 * choice of moves, and their settings, none of which can change a posterior. Since the posterior has moved, the targets
 * are fitted again, briefly, and each move is asked again whether it applies. */
#include "adapt/b2c_adapt.h"
#include "bind/b2c_messages.h"
#include "chain/b2c_chain.h"
#include "target/marginal/b2c_marginal.h"

enum {
    APPROACH_WINDOWS = 8, /* at most, for the chain to reach the new posterior */
    FITTING_WINDOW = 100, /* iterations, and then twice as many each time, until the chain mixes... */
    LONGEST_WINDOW = 800  /* ...or this is reached */
};

typedef struct {
    const b2c_model *model;
    const b2c_chain *tuned;
    uint64_t seed;
} request;

/* `cell` is one of the graph's, to name after the cause, or -1. */
static B2C_NORETURN void refuse(b2c_chain *chain, const char *cause, const b2c_graph *graph, int cell) {
    b2c_message message;
    b2c_text *text = b2c_begin(&message, graph, NULL);
    b2c_say(text, "the chain cannot be carried over, since %s", cause);
    if (cell >= 0) b2c_say_cell(text, graph, b2c_variable_of(graph, cell), cell);
    b2c_say(text, "\n  help: start and adapt a new one");
    b2c_raise(&message, &chain->on_error, B2C_BAD_INPUT);
}

/* The address in one model of another's unknown cell, or -1 if it is no unknown there. Longer data move addresses. */
static int address_in(const b2c_model *model, const b2c_model *other, int cell) {
    const int variable = b2c_variable_of(&other->graph, cell), offset = cell - other->graph.storage[variable].start;
    const b2c_storage *storage = &model->graph.storage[variable];
    if (!model->unknowns.count || !storage->is_placed || offset >= storage->size) return -1;
    const int address = storage->start + offset;
    return model->unknowns.column->cell[b2c_place_among_unknowns(model, address)] == address ? address : -1;
}

static void require_unknowns(b2c_chain *chain, const b2c_model *model, const b2c_model *other, const char *cause) {
    for (const int *cell = other->unknowns.column->cell, *end = cell + other->unknowns.count; cell != end; cell++)
        if (address_in(model, other, *cell) < 0) refuse(chain, cause, &other->graph, *cell);
}

static int is_same_target(const b2c_target_plan *old, const b2c_target_plan *target) {
    if (!old || !target) return old == target;
    return old->options == target->options && old->size == target->size && old->shared_count == target->shared_count &&
           old->non_centred.count == target->non_centred.count;
}

/* The tuned chain's counterpart of a move, or NULL. */
static const b2c_scheduled *counterpart(const b2c_chain *tuned, const b2c_move *move) {
    for (const b2c_scheduled *each = tuned->schedule.moves; each != tuned->schedule.moves + tuned->schedule.count;
         each++)
        if (each->move->type == move->type && each->move->role == move->role &&
            is_same_target(each->move->target, move->target))
            return each;
    return NULL;
}

static void archive_target(void *target, b2c_archive *archive) { b2c_archive_target(target, archive); }

/* Returns whether every field had the same size in both. */
static int copy_settings(b2c_chain *chain, void (*archive)(void *, b2c_archive *), void *from, void *to) {
    return b2c_from_bytes(b2c_to_bytes(&chain->scratch, archive, from), archive, to);
}

/* Whether the move can run before its target has been fitted to the new posterior. */
static int leads(const b2c_scheduled *each) { return each->move->target && !each->move->needs_fitted_target; }

static void take_moves(b2c_chain *chain, const b2c_chain *tuned, double *frequencies) {
    b2c_schedule *schedule = &chain->schedule;
    const b2c_graph *graph = &chain->context.model->graph;
    int missing = 0;
    for (const b2c_scheduled *old = tuned->schedule.moves; old != tuned->schedule.moves + tuned->schedule.count;
         old++) {
        if (tuned->context.modes.count > 1 && old->move->role == B2C_AUXILIARY && old->frequency)
            refuse(chain, "its posterior had several modes", graph, -1);
        missing += old->move->role <= B2C_PRIMARY && old->frequency;
    }
    for (int m = 0; m < schedule->count; m++) {
        b2c_scheduled *each = &schedule->moves[m];
        const b2c_scheduled *old = each->move->role <= B2C_PRIMARY ? counterpart(tuned, each->move) : NULL;
        if (!old || !old->frequency) continue;
        frequencies[m] = old->frequency, missing--;
        if (!leads(each)) continue;
        b2c_target *from = tuned->context.targets[old->move->target->number];
        b2c_target *to = b2c_target_of(each->move, &chain->context);
        if (from->is_relabelled) refuse(chain, "its posterior had several modes", graph, -1);
        missing += !copy_settings(chain, archive_target, from, to);
        to->is_rounded = 0;
    }
    if (missing) refuse(chain, "the new data need other moves", graph, -1);
    schedule->work = tuned->schedule.work;
    /* Past any version that came with the settings, so that no cache of the old chain is believed. */
    chain->context.position.version += tuned->context.position.version;
}

/* For each move but the main one, once that is known. */
static void take_settings(b2c_chain *chain, const b2c_chain *tuned) {
    for (b2c_scheduled *each = chain->schedule.moves; each != chain->schedule.moves + chain->schedule.count; each++) {
        const b2c_scheduled *old = leads(each) && each->move->type->archive ? counterpart(tuned, each->move) : NULL;
        if (old && old->frequency && each->frequency < 1)
            copy_settings(chain, each->move->type->archive, old->state, each->state);
    }
}

/* The old values serve as initial values, and are repaired where the new data rule them out. */
static void take_position(b2c_chain *chain, const b2c_chain *tuned) {
    b2c_starter *starter = &chain->starter;
    const b2c_model *model = chain->context.model;
    double *given = starter->given = b2c_read_inits(starter, NULL, 0, 0);
    for (const int *cell = model->unknowns.column->cell, *end = cell + model->unknowns.count; cell != end; cell++)
        given[*cell] = tuned->context.position.value[address_in(tuned->context.model, model, *cell)];
    b2c_make_legal(chain);
    starter->given = NULL;
    chain->context.has_given_start = tuned->context.has_given_start; /* so it keeps to one mirror image, if that did */
    b2c_release(&chain->arena, given);
}

/* A move that waits for a fitted target lends its turns to the one that fits it. */
static void lend_turns(b2c_schedule *schedule, double *frequencies, int lender) {
    for (int m = 0; m < schedule->count; m++)
        if (leads(&schedule->moves[m]) && schedule->moves[m].move->target == schedule->moves[lender].move->target)
            frequencies[m] = fmax(frequencies[m], frequencies[lender]);
    frequencies[lender] = 0;
}

static void set_frequencies(b2c_schedule *schedule, const double *frequencies) {
    for (int m = 0; m < schedule->count; m++)
        if (schedule->moves[m].move->role <= B2C_PRIMARY) schedule->moves[m].frequency = frequencies[m];
}

/* Each of these visits the window's states, and so ends by going back to the last. */
static b2c_adaptation adapt(b2c_chain *chain, const b2c_scheduled *each, const b2c_window *window) {
    if (!each->move->type->adapt) return (b2c_adaptation){1, 0, NULL};
    const b2c_adaptation result = each->move->type->adapt(each->state, &chain->context, window);
    b2c_restore_unknowns(&chain->context, b2c_state_at(window, window->stored - 1));
    b2c_empty(&chain->scratch);
    return result;
}

static void fit(b2c_chain *chain, const b2c_scheduled *each, const b2c_window *window) {
    b2c_fit_move(each, &chain->context, window);
    b2c_restore_unknowns(&chain->context, b2c_state_at(window, window->stored - 1));
    b2c_empty(&chain->scratch);
}

/* One window of the moves that are in use, which then learn from it. */
static b2c_window run_and_learn(b2c_chain *chain, int length) {
    b2c_schedule *schedule = &chain->schedule;
    b2c_empty(&chain->window_arena);
    const b2c_window window = b2c_run_window(schedule, length, INFINITY, &chain->window_arena);
    for (const b2c_scheduled *each = schedule->moves; each != schedule->moves + schedule->count; each++) {
        if (each->move->role > B2C_PRIMARY || !each->frequency) continue;
        const b2c_adaptation result = adapt(chain, each, &window);
        if (!result.share) refuse(chain, result.reason, &chain->context.model->graph, -1);
        if (each->move->target) fit(chain, each, &window);
    }
    return window;
}

static int has_mixed(b2c_chain *chain, const b2c_window *window) {
    const int traces = b2c_trace_count(chain->context.model);
    b2c_trial trial = {.length = window->length, .features = B2C_NEW(&chain->scratch, b2c_variogram, 2 * traces)};
    return B2C_MIXED_TIMES * b2c_measure_mixing(&trial, window, traces) < window->length;
}

static void retune(b2c_chain *chain, double *frequencies) {
    b2c_schedule *schedule = &chain->schedule;
    const int count = schedule->count;
    double *meanwhile = B2C_NEW(&chain->warm_up_arena, double, count);
    double *shares = B2C_NEW(&chain->warm_up_arena, double, count);
    int length = FITTING_WINDOW, windows = 0;
    for (int m = 0; m < count; m++) meanwhile[m] = frequencies[m];
    for (int m = 0; m < count; m++) {
        const b2c_move *move = schedule->moves[m].move;
        if (frequencies[m] && move->target) length = (int)fmax(length, 2 * move->target->shared_count);
        if (move->needs_fitted_target) lend_turns(schedule, meanwhile, m);
    }
    chain->context.phase = B2C_TUNING;
    for (int k = 0; k < B2C_FEWEST_SWEEPS; k++) b2c_iterate(schedule);
    set_frequencies(schedule, meanwhile);
    while (run_and_learn(chain, B2C_FIRST_WINDOW).is_climbing)
        if (++windows == APPROACH_WINDOWS)
            refuse(chain, "the new posterior is far from the old", &chain->context.model->graph, -1);
    b2c_window window = run_and_learn(chain, length);
    while (!has_mixed(chain, &window) && window.length < LONGEST_WINDOW)
        window = run_and_learn(chain, 2 * window.length);
    for (int m = 0; m < count; m++) {
        const b2c_scheduled *each = &schedule->moves[m];
        if (each->move->role >= B2C_AUXILIARY) shares[m] = adapt(chain, each, &window).share;
        if (each->move->needs_fitted_target && frequencies[m] && !adapt(chain, each, &window).share)
            lend_turns(schedule, frequencies, m);
    }
    set_frequencies(schedule, frequencies);
    b2c_set_auxiliary_frequencies(schedule, shares, schedule->work);
}

static void carry_over(b2c_chain *chain, const void *context) {
    const request *asked = context;
    const b2c_model *old = asked->tuned->context.model, *model = asked->model;
    b2c_init_chain(chain, model);
    if (old->graph.program != model->graph.program) refuse(chain, "it is of another model", &model->graph, -1);
    if (asked->tuned->burn_in < 0) refuse(chain, "it has not been adapted", &model->graph, -1);
    require_unknowns(chain, model, old, "with the new data it would no longer sample ");
    require_unknowns(chain, old, model, "with the new data it would also sample ");
    b2c_seed_chain(chain, asked->seed, asked->tuned->starter.number);
    take_position(chain, asked->tuned);
    if (model->unknowns.count) {
        double *frequencies = B2C_NEW(&chain->warm_up_arena, double, chain->schedule.count);
        take_moves(chain, asked->tuned, frequencies);
        take_settings(chain, asked->tuned);
        retune(chain, frequencies);
        take_settings(chain, asked->tuned); /* again, since a rare move had too few turns to learn */
    }
    b2c_empty(&chain->scratch), b2c_empty(&chain->warm_up_arena), b2c_empty(&chain->window_arena);
    b2c_begin_drawing(chain);
}

b2c_status b2c_carry_over(const b2c_model *model, const b2c_chain *tuned, uint64_t seed, b2c_chain **result,
                          b2c_error *error) {
    return b2c_make_chain(carry_over, &(request){model, tuned, seed}, result, error);
}
