/* Binding a model to data, stage by stage. */
#include <stdlib.h>
#include <string.h>

#include "adapt/b2c_adapt.h"
#include "chain/b2c_chain.h"
#include "target/marginal/b2c_marginal.h"

/* The draw of a conjugate one may round, and the sweep allows for that. */
static void list_fragile_effects(b2c_planner *planner) {
    b2c_model *model = planner->model;
    for (const b2c_colour *colour = model->colours.at; colour != model->colours.at + model->colours.count; colour++)
        for (const int *cell = colour->bounded_effects.at, *end = cell + colour->bounded_effects.count; cell != end;
             cell++)
            if (planner->site_of[*cell] >= 0 &&
                model->updates[model->sites.at[planner->site_of[*cell]].kind.update]->input == B2C_DENSITIES)
                B2C_PUSH(&model->arena, model->fragile_effects) = *cell;
    b2c_sort_distinct(planner->builder.scratch, &model->fragile_effects);
}

static void list_pivots(b2c_model *model) {
    for (const b2c_site *site = model->sites.at; site != model->sites.at + model->sites.count; site++) {
        if (!site->is_pivot) continue;
        b2c_ints *places = &model->pivots[site->kind.site_class == B2C_SUMMED_SITE];
        B2C_PUSH(&model->arena, *places) = b2c_place_among_unknowns(model, *b2c_cells_of_site(model, site));
    }
}

static void plan_whole(b2c_planner *planner) {
    b2c_model *model = planner->model;
    b2c_builder *builder = &planner->builder;
    const b2c_graph *graph = &model->graph;
    b2c_ints computed = {0}, factors = {0}, parts[2] = {{0}}, unknown = {0}, cells = {0};
    for (int node = 0; node < graph->statement_of.count; node++) {
        if (!b2c_is_in_use(graph, node)) continue;
        B2C_PUSH(builder->scratch, *(graph->role[node] & B2C_IS_COMPUTED ? &computed : &factors)) = node;
        if (graph->role[node] & B2C_IS_UNKNOWN) B2C_PUSH(builder->scratch, unknown) = node;
    }
    b2c_add_forward(builder, &model->refresh, NULL, &computed);
    b2c_add_factors(builder, &model->density, &factors, B2C_KERNEL(density), 1);
    for (int k = 0; k < factors.count; k++)
        B2C_PUSH(builder->scratch, parts[model->marginal && model->marginal->is_taken[factors.at[k]]]) = factors.at[k];
    for (int k = 0; k < 2; k++) b2c_add_factors(builder, &model->log_kernel[k], &parts[k], B2C_KERNEL(log_kernel), 1);
    b2c_release(builder->scratch, factors.at), b2c_release(builder->scratch, parts[0].at);
    for (const b2c_step *step = model->density.at; step != model->density.at + model->density.count; step++) {
        if (!(graph->table[step->statement].statement->flags & B2C_TRICK)) continue;
        B2C_PUSH(&model->arena, model->trick_checks) = *step;
        model->trick_checks.at[model->trick_checks.count - 1].run =
            graph->program->statements[step->statement].density.run;
    }
    b2c_push_targets(graph, builder->scratch, &unknown, &cells);
    b2c_sort_distinct(builder->scratch, &cells);
    int kept = 0;
    for (int k = 0; k < cells.count; k++)
        if (!graph->space[B2C_RANDOM].known[cells.at[k]]) cells.at[kept++] = cells.at[k];
    model->unknowns = b2c_rows_of_cells(&model->arena, cells.at, kept);
}

static void describe_variables(b2c_planner *planner) {
    b2c_model *model = planner->model;
    const b2c_graph *graph = &model->graph;
    unsigned char *has_unknown_parent = B2C_NEW(planner->builder.scratch, unsigned char, graph->statement_of.count);
    b2c_mark_children(graph, has_unknown_parent);
    for (int v = 0; v < graph->program->symbol_count; v++) {
        const b2c_symbol *symbol = &graph->program->symbols[v];
        const b2c_storage *storage = &graph->storage[v];
        const b2c_space *space = &graph->space[B2C_RANDOM];
        b2c_variable variable = {symbol->name, symbol->rank, storage->shape, 0, 0, 0, 0, 0};
        if (b2c_is_hidden(graph, v) || !storage->is_placed) continue;
        for (int cell = storage->start; symbol->is_random && cell < storage->start + storage->size; cell++) {
            const int node = b2c_producer(graph, cell), is_unknown = node >= 0 && graph->role[node] & B2C_IS_UNKNOWN;
            const int is_field = node >= 0 && b2c_statement_of(graph, node)->flags & B2C_FIELD;
            variable.observed += space->known[cell] && space->stochastic[cell] >= 0;
            variable.unknown += is_unknown || is_field;
            variable.logical += node >= 0 && !is_unknown && !is_field;
            variable.is_top_level |= is_unknown && !has_unknown_parent[node];
            variable.is_discrete |= space->stochastic[cell] >= 0 &&
                                    b2c_statement_of(graph, space->stochastic[cell])->distribution->is_discrete;
        }
        B2C_PUSH(&model->arena, model->variables) = variable;
    }
}

typedef struct {
    b2c_error_context on_error;
    b2c_arena scratch;
    b2c_planner planner;
    b2c_rng rng;
} binding;

static const char *const *list_move_words(b2c_arena *scratch) {
    B2C_LIST(const char *) words = {0};
    for (const b2c_move_type *const *type = b2c_move_types; *type; type++)
        if ((*type)->word) B2C_PUSH(scratch, words) = (*type)->word;
    B2C_PUSH(scratch, words) = NULL;
    return words.at;
}

static void bind(binding *work, b2c_model *model, const b2c_array *data, int count, const char *options) {
    b2c_graph *graph = &model->graph;
    b2c_state state = {.rng = &work->rng};
    b2c_build_graph(graph, &state, data, count);
    for (int v = 0; v < graph->program->symbol_count; v++) graph->storage[v].given = NULL;

    b2c_planner *planner = &work->planner;
    planner->model = model;
    planner->builder.graph = graph, planner->builder.arena = &model->arena, planner->builder.scratch = &work->scratch;
    planner->blanket = b2c_new_blanket(graph, &work->scratch);
    planner->move_words = list_move_words(&work->scratch);
    model->updates = b2c_updates;
    b2c_apply_thresholds(planner);
    b2c_find_sites(planner, options);
    b2c_find_cut_depths(planner);
    b2c_find_pivots(planner);
    b2c_plan_marginal(planner);
    b2c_summarise_observations(planner, model->marginal ? model->marginal->is_taken : NULL);
    model->plane_size = (graph->space[B2C_RANDOM].size + 2 * B2C_LANES) & -B2C_LANES;
    b2c_plan_colours(planner);
    plan_whole(planner);
    b2c_plan_moves(planner);
    b2c_plan_ascent(planner);
    b2c_choose_watched(planner);
    list_fragile_effects(planner);
    list_pivots(model);
    describe_variables(planner);
    b2c_write_explanation(model);
}

b2c_status b2c_bind(const b2c_program *program, const b2c_array *data, int count, const char *options, uint64_t seed,
                    b2c_model **result, b2c_error *error) {
    binding *const work = calloc(1, sizeof *work);
    b2c_model *const model = work ? calloc(1, sizeof *model) : NULL;
    *result = NULL;
    if (!model) return free(work), b2c_out_of_memory(error);
    work->on_error.error = error;
    model->arena.on_error = work->scratch.on_error = &work->on_error;
    model->graph.program = program;
    model->graph.arena = &model->arena;
    b2c_seed(&work->rng, seed, 0);
    if (setjmp(work->on_error.jump)) {
        b2c_free_model(model);
    } else {
        bind(work, model, data, count, options);
        model->arena.on_error = NULL;
        *result = model;
    }
    const b2c_status status = work->on_error.status;
    b2c_empty(&work->scratch);
    free(work);
    return status;
}

void b2c_free_model(b2c_model *model) {
    if (model) b2c_empty(&model->arena);
    free(model);
}

int b2c_describe(const b2c_model *model, int number, b2c_variable *variable) {
    if (number < 0 || number >= model->variables.count) return 0;
    *variable = model->variables.at[number];
    return 1;
}

const char *b2c_notes(const b2c_model *model) { return model->graph.notes.at; }
