/* Making a chain, starting it, burning it in, and freeing it. */
#include <stdlib.h>

#include "bind/b2c_messages.h"
#include "chain/b2c_chain.h"
#include "target/marginal/b2c_marginal.h"

enum { NOTES_LENGTH = 1 << 12 };

void b2c_begin_drawing(b2c_chain *chain) {
    chain->context.phase = B2C_SAMPLING;
    chain->context.workspace.has_left_table = 0;
    chain->context.workspace.failed_solutions = 0;
    chain->burn_in = chain->schedule.iterations;
    for (b2c_scheduled *each = chain->schedule.moves; each != chain->schedule.moves + chain->schedule.count; each++)
        each->info = (b2c_move_info){0}, each->calls = 0;
}

void b2c_init_chain(b2c_chain *chain, const b2c_model *model) {
    chain->arena.on_error = chain->scratch.on_error = chain->findings_arena.on_error = &chain->on_error;
    chain->warm_up_arena.on_error = chain->window_arena.on_error = &chain->on_error;
    b2c_init_context(&chain->context, model, &chain->arena, &chain->scratch);
    b2c_init_schedule(&chain->schedule, &chain->context);
    b2c_init_recorder(&chain->recorder, &model->graph, &chain->arena);
    chain->starter.context = &chain->context;
    chain->starter.notes = b2c_new_text(&chain->arena, NOTES_LENGTH);
    chain->burn_in = -1;
    chain->log.first = B2C_NEW(&chain->arena, double, model->unknowns.count);
}

void b2c_seed_chain(b2c_chain *chain, uint64_t seed, int number) {
    b2c_seed(&chain->context.rng, seed, 2 * (uint64_t)number + 1);
    chain->output_key = b2c_mix(b2c_mix(1, seed), (uint64_t)number);
    chain->starter.number = number;
}

void b2c_make_legal(b2c_chain *chain) {
    b2c_starter *starter = &chain->starter;
    int failure = b2c_find_start(starter, 1, starter->given ? 2 : B2C_START_ATTEMPTS);
    if (failure >= 0 && starter->given) failure = b2c_find_start(starter, 0, B2C_START_ATTEMPTS);
    if (failure >= 0) b2c_refuse_start(&chain->context, failure);
}

static void note_repairs(b2c_starter *starter) {
    const b2c_model *model = starter->context->model;
    for (const int *cell = model->unknowns.column->cell, *end = cell + model->unknowns.count; cell != end; cell++) {
        const b2c_statement *statement = b2c_statement_of(&model->graph, b2c_prior_of(&model->graph, *cell));
        const double change = fabs(starter->context->position.value[*cell] - starter->given[*cell]);
        if (!(change > (statement->distribution->constraint ? 0.01 : 0))) continue;
        b2c_say(&starter->notes,
                "the initial values conflict with the data or with one another, so some were changed, such as ");
        b2c_say_cell(&starter->notes, &model->graph, statement->references->variable, *cell);
        b2c_say(&starter->notes, "\n");
        return;
    }
}

b2c_status b2c_make_chain(void (*job)(b2c_chain *chain, const void *context), const void *context, b2c_chain **result,
                          b2c_error *error) {
    b2c_chain *const chain = calloc(1, sizeof *chain);
    *result = NULL;
    if (!chain) return b2c_out_of_memory(error);
    chain->on_error.error = error;
    if (setjmp(chain->on_error.jump)) {
        const b2c_status status = chain->on_error.status;
        b2c_free_chain(chain);
        return status;
    }
    job(chain, context);
    *result = chain;
    return B2C_OK;
}

typedef struct {
    const b2c_model *model;
    const b2c_array *inits;
    int count, number;
    uint64_t seed;
} request;

static void start(b2c_chain *chain, const void *context) {
    const request *asked = context;
    b2c_starter *starter = &chain->starter;
    b2c_init_chain(chain, asked->model);
    b2c_seed_chain(chain, asked->seed, asked->number);
    if (asked->count > 0) starter->given = b2c_read_inits(starter, asked->inits, asked->count, 1);
    b2c_make_legal(chain);
    if (starter->given) note_repairs(starter);
    chain->context.has_given_start = starter->given != NULL;
}

b2c_status b2c_start(const b2c_model *model, const b2c_array *inits, int count, uint64_t seed, int number,
                     b2c_chain **result, b2c_error *error) {
    return b2c_make_chain(start, &(request){model, inits, count, number, seed}, result, error);
}

void b2c_begin_warm_up(b2c_chain *chain, int64_t iterations) {
    const b2c_part part = chain->warm_up.part;
    chain->warm_up = b2c_new_warm_up(&chain->schedule, iterations, &chain->warm_up_arena, &chain->window_arena);
    chain->warm_up.part = part;
}

static void choose_start(b2c_chain *chain, int64_t iterations) {
    b2c_warm_up *w = &chain->warm_up;
    b2c_begin_warm_up(chain, iterations);
    w->stage = chain->context.model->unknowns.count ? B2C_STARTED : B2C_WARM;
    if (w->stage == B2C_WARM || w->left < B2C_LEAST_TO_TUNE) return;
    if (b2c_start_at_mode(&chain->starter, &chain->schedule, &chain->window_arena))
        w->stage = B2C_STARTED_AT_MODE;
    else
        b2c_choose_start(&chain->starter, &chain->schedule, &chain->window_arena);
}

/* What is left of a burn-in whose length was given. */
static void use_up(b2c_chain *chain, int64_t iterations) {
    for (double work = 0; chain->schedule.iterations < iterations && work < B2C_WINDOW_WORK;)
        work += 1 + b2c_iterate(&chain->schedule);
    if (chain->schedule.iterations >= iterations) b2c_begin_drawing(chain);
}

static void burn_in_a_stage(b2c_chain *chain, int64_t iterations) {
    if (chain->burn_in >= 0) b2c_fail(&chain->on_error, B2C_BAD_INPUT, "error: a chain adapts once, before it draws");
    if (b2c_is_waiting(chain)) chain->warm_up.part = B2C_ALONE;
    if (chain->warm_up.stage == B2C_NOT_BEGUN)
        choose_start(chain, iterations);
    else if (!b2c_is_warm(&chain->warm_up))
        b2c_continue_warm_up(&chain->warm_up);
    else
        use_up(chain, iterations);
}

b2c_status b2c_adapt_a_stage(b2c_chain *chain, int64_t iterations, b2c_error *error) {
    chain->on_error.error = error;
    chain->on_error.status = B2C_OK;
    if (!setjmp(chain->on_error.jump)) burn_in_a_stage(chain, iterations);
    b2c_empty(&chain->scratch);
    if (chain->on_error.status != B2C_OK || b2c_is_adapted(chain)) {
        chain->warm_up = (b2c_warm_up){0};
        b2c_empty(&chain->warm_up_arena);
        b2c_empty(&chain->window_arena);
    }
    return chain->on_error.status;
}

int b2c_is_adapted(const b2c_chain *chain) { return chain->burn_in >= 0; }

b2c_status b2c_adapt(b2c_chain *chain, int64_t iterations, b2c_error *error) {
    b2c_status status;
    do status = b2c_adapt_a_stage(chain, iterations, error);
    while (status == B2C_OK && !b2c_is_adapted(chain) && !b2c_is_waiting(chain));
    return status;
}

b2c_status b2c_set(b2c_chain *chain, const b2c_array *values, int count, b2c_error *error) {
    chain->on_error.error = error;
    if (setjmp(chain->on_error.jump)) return chain->on_error.status;
    double *given = b2c_read_inits(&chain->starter, values, count, 0);
    b2c_complete(&chain->context);
    for (int cell = 0; cell < chain->context.model->graph.space[B2C_RANDOM].size; cell++)
        if (!isnan(given[cell])) chain->context.position.value[cell] = given[cell];
    b2c_release(&chain->arena, given);
    b2c_refresh_all(&chain->context);
    return B2C_OK;
}

int64_t b2c_iterations(const b2c_chain *chain) { return B2C_LOAD(chain->schedule.iterations); }
void b2c_cancel(b2c_chain *chain) { B2C_STORE(chain->schedule.is_cancelled, 1); }
double b2c_work(const b2c_chain *chain) { return chain->schedule.work; }

void b2c_use_threads(b2c_chain *chain, int count) {
    b2c_allow_threads(&chain->context.crew, count);
    if (count < 1) b2c_dismiss(&chain->context.crew);
}

void b2c_watch(b2c_chain *chain, b2c_progress progress, void *context, int64_t period) {
    chain->schedule.watcher = (b2c_watcher){progress, context, period, chain->schedule.iterations};
}

void b2c_free_chain(b2c_chain *chain) {
    if (!chain) return;
    b2c_dismiss(&chain->context.crew);
    b2c_arena *arenas[] = {&chain->arena, &chain->scratch, &chain->warm_up_arena, &chain->window_arena,
                           &chain->findings_arena};
    for (size_t k = 0; k < sizeof arenas / sizeof *arenas; k++) b2c_empty(arenas[k]);
    free(chain);
}
