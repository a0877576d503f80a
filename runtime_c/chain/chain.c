/* Making a chain, starting it, and freeing it. */
#include <stdlib.h>
#include <string.h>

#include "bind/b2c_messages.h"
#include "chain/b2c_life.h"

enum { START_ATTEMPTS = 6 };

void b2c_begin_drawing(b2c_chain *chain) {
    chain->is_adapted = 1;
    chain->burn_in = chain->iterations;
    chain->glides = chain->jumps = chain->carries = (b2c_tally){0, 0};
    chain->divergences = chain->leapfrogs = chain->state.has_left_table = 0;
    memset(chain->tallies, 0, (size_t)chain->model->colours.count * sizeof *chain->tallies);
}

static double *copy_of(b2c_chain *chain, const double *plane, size_t planes) {
    double *copy = B2C_NEW(&chain->arena, double, planes *(size_t)chain->model->plane_size);
    return memcpy(copy, plane, (size_t)chain->model->graph.space[B2C_RANDOM].size * sizeof *plane);
}

/* Pages of a plane that no update touches are never given memory. */
void b2c_equip_chain(b2c_chain *chain, const b2c_model *model) {
    chain->arena.on_error = chain->scratch_arena.on_error = chain->window_arena.on_error = &chain->on_error;
    chain->model = model;
    const b2c_graph *graph = &model->graph;
    const b2c_forest *forest = &model->block.forest;
    b2c_state *state = &chain->state;
    b2c_arena *arena = &chain->arena;
    b2c_init_state(graph, arena, state);
    state->rng = &chain->rng;
    b2c_init_recorder(&chain->recorder, graph, arena);
    state->value = copy_of(chain, graph->space[B2C_RANDOM].value, 2);
    state->free = state->value + model->plane_size;
    state->adjoint = B2C_NEW(arena, double, 2 * (size_t)model->plane_size);
    state->free_adjoint = state->adjoint + model->plane_size;
    state->low = graph->has_moving_bounds ? copy_of(chain, graph->low, 1) : graph->low;
    state->high = graph->has_moving_bounds ? copy_of(chain, graph->high, 1) : graph->high;
    double **planes[] = {&state->pull,   &state->anchor, &state->spread, &state->inverse_square, &state->inverse,
                         &state->linear, &state->square, &state->log,    &state->log1m};
    for (size_t k = 0; k < sizeof planes / sizeof *planes; k++) *planes[k] = B2C_NEW(arena, double, model->plane_size);

    chain->scratch = B2C_NEW(arena, double, model->scratch_size);
    chain->tallies = B2C_NEW(arena, b2c_tally, model->colours.count);
    chain->illegal = B2C_NEW(arena, int64_t, graph->program->statement_count);
    chain->scale = B2C_NEW(arena, double, model->sites.count);
    for (int k = 0; k < model->sites.count; k++)
        chain->scale[k] = model->sites.at[k].scale ? model->sites.at[k].scale : 1;

    double **vectors[] = {&chain->here.q,         &chain->here.gradient, &chain->here.push, &chain->there.q,
                          &chain->there.gradient, &chain->there.push,    &chain->velocity,  &chain->natural,
                          &chain->slope,          &chain->offset,        &chain->bend,      &chain->bend_centre,
                          &chain->bend_scale,     &chain->spare[0],      &chain->spare[1],  &chain->jumped,
                          &chain->turned};
    for (size_t k = 0; k < sizeof vectors / sizeof *vectors; k++)
        *vectors[k] = B2C_NEW(arena, double, model->block.size + 2 * B2C_LANES);
    for (int k = 0; k < model->block.size + B2C_LANES; k++) chain->bend_scale[k] = 1;
    b2c_make_metric(chain);
    chain->terms = B2C_NEW(arena, double, forest->term_count);
    chain->weights = B2C_NEW(arena, double, forest->term_count);
    chain->entries = B2C_NEW(arena, double, forest->constants.count);
    chain->inside = B2C_NEW(arena, double, forest->message_count);
    chain->messages = B2C_NEW(arena, double, forest->message_count);
    chain->flows = B2C_NEW(arena, double, forest->message_count);
    chain->scales = B2C_NEW(arena, double, forest->subtrees.count);
    chain->drawn_states = B2C_NEW(arena, int, forest->cells.count);
    chain->notes = b2c_new_text(arena, 1 << 12);
    chain->report = b2c_new_text(arena, 1 << 14);
}

static B2C_NORETURN void refuse_start(b2c_chain *chain, int node) {
    const b2c_graph *graph = &chain->model->graph;
    const b2c_statement *statement = b2c_statement_of(graph, node);
    const b2c_distribution *distribution = statement->distribution;
    const b2c_cells cells = b2c_cells_of(graph, node, 0);
    const double x = chain->state.value[cells.start];
    b2c_run_node(graph, &chain->state, &statement->density, node);
    const int is_illegal = isnan(chain->state.term[0]);
    b2c_run_node(graph, &chain->state, &statement->draw, node);
    b2c_message message;
    b2c_text *text = b2c_begin(&message, graph, &statement->place);
    if (statement->if_illegal) {
        b2c_say(text, "%s", statement->if_illegal);
        b2c_show_source(&message);
        b2c_show_data(&message, node);
        b2c_raise(&message, &chain->on_error, B2C_NO_START);
    }
    b2c_say(text, "no values of the unknowns were found that allow ");
    b2c_say_target(text, graph, node);
    if (cells.count == 1 && graph->role[node] & B2C_IS_OBSERVED) b2c_say(text, " = %.15g", x);
    b2c_show_node(&message, node);
    for (int k = 0; k < B2C_MAX_PARAMETERS && distribution->parameters[k]; k++)
        b2c_say(text, "%s%s = %.6g", k ? ", " : "\n  note: the last try had ", distribution->parameters[k],
                chain->state.parameter[k]);
    b2c_show_data(&message, node);
    if (is_illegal && *distribution->needs)
        b2c_say(text, "\n  note: %s needs %s", distribution->name, distribution->needs);
    if (is_illegal)
        b2c_say(text, "\n  help: look for a log or a root of a negative number, or a division by 0");
    b2c_raise(&message, &chain->on_error, B2C_NO_START);
}

static void note_repairs(b2c_chain *chain) {
    const b2c_graph *graph = &chain->model->graph;
    for (int k = 0; k < chain->model->unknowns.count; k++) {
        const int cell = chain->model->unknowns.column->cell[k];
        const b2c_statement *statement = b2c_statement_of(graph, graph->space[B2C_RANDOM].stochastic[cell]);
        if (isnan(chain->given[cell]) ||
            fabs(chain->state.value[cell] - chain->given[cell]) <= (statement->distribution->constraint ? 0.01 : 0))
            continue;
        b2c_say(&chain->notes,
                "note: the initial values conflict with the data or with one another, so some were changed, such as ");
        b2c_say_cell(&chain->notes, graph, statement->references->variable, cell);
        b2c_say(&chain->notes, "\n");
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
    chain->number = asked->number;
    b2c_seed(&chain->rng, asked->seed, 2 * (uint64_t)asked->number + 1);
    chain->output_key = b2c_mix(b2c_mix(1, asked->seed), (uint64_t)asked->number);
    b2c_equip_chain(chain, asked->model);
    if (asked->count > 0) chain->given = b2c_read_inits(chain, asked->inits, asked->count, 1);
    int failure = b2c_find_start(chain, 1, chain->given ? 2 : START_ATTEMPTS);
    if (failure >= 0 && chain->given) failure = b2c_find_start(chain, 0, START_ATTEMPTS);
    if (failure >= 0) refuse_start(chain, failure);
    if (chain->given) note_repairs(chain);
}

b2c_status b2c_start(const b2c_model *model, const b2c_array *inits, int count, uint64_t seed, int number,
                     b2c_chain **result, b2c_error *error) {
    return b2c_make_chain(start, &(request){model, inits, count, number, seed}, result, error);
}

b2c_status b2c_set(b2c_chain *chain, const b2c_array *values, int count, b2c_error *error) {
    chain->on_error.error = error;
    if (setjmp(chain->on_error.jump)) return chain->on_error.status;
    double *given = b2c_read_inits(chain, values, count, 0);
    for (int cell = 0; cell < chain->model->graph.space[B2C_RANDOM].size; cell++)
        if (!isnan(given[cell])) chain->state.value[cell] = given[cell];
    b2c_release(&chain->arena, given);
    b2c_run_steps(&chain->model->refresh, &chain->state);
    b2c_forget_block(chain);
    chain->is_forest_stale = 0;
    return B2C_OK;
}

void b2c_free_chain(b2c_chain *chain) {
    if (!chain) return;
    b2c_empty(&chain->arena);
    b2c_empty(&chain->scratch_arena);
    b2c_empty(&chain->window_arena);
    free(chain);
}
