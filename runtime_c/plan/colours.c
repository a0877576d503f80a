/* Gather the sites into colours, and lay out the steps of each. */
#include <stdlib.h>
#include <string.h>

#include "plan/b2c_model.h"

static int by_kind(const void *first, const void *second) {
    const b2c_site *a = first, *b = second;
    int x[sizeof(b2c_kind) / sizeof(int)], y[sizeof(b2c_kind) / sizeof(int)];
    memcpy(x, &a->kind, sizeof x);
    memcpy(y, &b->kind, sizeof y);
    for (size_t k = 0; k < sizeof(b2c_kind) / sizeof(int); k++)
        if (x[k] != y[k]) return x[k] < y[k] ? -1 : 1;
    return (a->first_cell > b->first_cell) - (a->first_cell < b->first_cell);
}

typedef struct {
    b2c_planner *planner;
    int *owner_of; /* by node */
    b2c_ints cells, stored, factors, moving_bounds;
} gatherer;

static void push_all(b2c_arena *arena, b2c_ints *to, const b2c_ints *from) {
    for (int k = 0; k < from->count; k++) B2C_PUSH(arena, *to) = from->at[k];
}

static void list_bounded_effects(b2c_model *model, b2c_colour *colour, int child) {
    const b2c_graph *graph = &model->graph;
    if ((graph->role[child] & (B2C_IS_UNKNOWN | B2C_HAS_MOVING_BOUNDS)) != B2C_IS_UNKNOWN) return;
    const b2c_cells cells = b2c_cells_of(graph, child, 0);
    if (graph->statement_of.at[child] == colour->kind.statement || colour->kind.constraint == B2C_TOTAL ||
        b2c_is_discrete(graph, cells.start))
        return;
    for (int k = 0; k < cells.count; k++)
        if (graph->low[b2c_cell_at(&cells, k)] == 0)
            B2C_PUSH(&model->arena, colour->bounded_effects) = b2c_cell_at(&cells, k);
}

/* The cells of a dense group follow one another, so its first site stands for all of them. */
static void gather_site(gatherer *all, b2c_colour *colour, int number) {
    b2c_model *model = all->planner->model;
    const b2c_graph *graph = &model->graph;
    b2c_blanket *blanket = &all->planner->blanket;
    b2c_arena *scratch = all->planner->builder.scratch;
    const int *cells = b2c_cells_of_site(model, &colour->sites[number]);
    const int size = colour->kind.is_dense ? colour->count : colour->kind.size;
    b2c_find_blanket(blanket, cells, size);
    for (int k = 0; k < size; k++) {
        const int node = b2c_prior_of(graph, cells[k]);
        const double states = floor(graph->high[cells[k]]) - ceil(graph->low[cells[k]]) + 1;
        B2C_PUSH(scratch, all->cells) = cells[k];
        if (graph->role[node] & B2C_HAS_MOVING_BOUNDS) B2C_PUSH(scratch, all->moving_bounds) = node;
        colour->is_bounded |=
            isfinite(graph->low[cells[k]]) || isfinite(graph->high[cells[k]]) || all->moving_bounds.count;
        colour->states = fmax(colour->states, states);
    }
    push_all(scratch, &all->stored, &blanket->stored);
    push_all(scratch, &all->stored, &blanket->beyond_cut);
    push_all(scratch, &all->factors, &blanket->factors);
    for (int k = 0; k < blanket->factors.count; k++) {
        if (colour->update->input == B2C_DENSITIES) all->owner_of[blanket->factors.at[k]] = number;
        list_bounded_effects(model, colour, blanket->factors.at[k]);
    }
    if (colour->kind.constraint != B2C_SYMMETRIC || colour->update->input != B2C_GRADIENTS) return;
    if (!number) B2C_PUSH(&model->arena, colour->first_normaliser) = 0;
    b2c_push_targets(graph, &model->arena, &blanket->stored, &colour->normalisers);
    B2C_PUSH(&model->arena, colour->first_normaliser) = colour->normalisers.count;
}

/* Each pair of a statement and a column has its own kernel. A colour's sites share a row only through one column. */
static void add_collections(gatherer *all, b2c_colour *colour) {
    b2c_builder *builder = &all->planner->builder;
    const int *column_of = all->planner->blanket.column;
    b2c_ints *nodes = &all->factors, later = {0};
    b2c_sort_distinct(builder->scratch, nodes);
    for (int done = 0, length; done < nodes->count; done += length) {
        int *first = nodes->at + done;
        const int column = column_of[*first], stretch = b2c_stretch(builder->graph, first, nodes->count - done);
        const b2c_kernel *kernel = &b2c_statement_of(builder->graph, *first)->references[column].collect;
        for (int k = length = later.count = 0; k < stretch; k++) {
            if (column_of[first[k]] == column)
                first[length++] = first[k];
            else
                B2C_PUSH(builder->scratch, later) = first[k];
        }
        for (int k = 0; k < later.count; k++) first[length + k] = later.at[k];
        if (kernel->run) b2c_add_steps(builder, &colour->terms, b2c_batch_of(builder, first, length, 1), kernel, NULL);
    }
}

/* One row of a vector loop takes as long as a whole vector, so the scalar density may be sooner, constants and all. */
static int is_quicker_alone(const b2c_kernel *density, const b2c_kernel *term) {
    return density->work + density->work_per_row < 1.5 * (term->work + B2C_LANES * term->work_per_row);
}

static void add_terms(gatherer *all, b2c_colour *colour) {
    b2c_builder *builder = &all->planner->builder;
    const b2c_ints *nodes = &all->factors;
    b2c_sort_distinct(builder->scratch, &all->factors);
    for (int done = 0, length; done < nodes->count; done += length) {
        const b2c_term *term = b2c_term_of(builder->graph, colour->kind.statement, nodes->at[done]);
        const b2c_kernel *kernel = &b2c_statement_of(builder->graph, nodes->at[done])->density;
        length = b2c_stretch(builder->graph, nodes->at + done, nodes->count - done);
        const b2c_batch *batch = b2c_batch_of(builder, nodes->at + done, length, 1);
        if (term && !colour->kind.constraint && !(batch->count == 1 && is_quicker_alone(kernel, &term->kernel)))
            kernel = &term->kernel;
        b2c_add_steps(builder, &colour->terms, batch, kernel,
                      colour->count > 1 && !colour->kind.is_dense ? all->owner_of : NULL);
    }
}

/* For a lone site, whose reach is the last that was found. */
static void set_constraints_apart(gatherer *all, b2c_colour *colour) {
    b2c_builder *builder = &all->planner->builder;
    const int *column = all->planner->blanket.column;
    b2c_ints constraints = {0};
    int kept = 0;
    for (const int *node = all->factors.at; node != all->factors.at + all->factors.count; node++)
        if (column[*node] == B2C_INDIRECT && !b2c_statement_of(builder->graph, *node)->distribution->is_function)
            return;
    for (const int *node = all->factors.at; node != all->factors.at + all->factors.count; node++) {
        if (column[*node] == B2C_INDIRECT)
            B2C_PUSH(builder->scratch, constraints) = *node;
        else
            all->factors.at[kept++] = *node;
    }
    all->factors.count = kept;
    b2c_add_factors(builder, &colour->constraints, &constraints, B2C_KERNEL(density), 1);
}

static void estimate_work(b2c_colour *colour) {
    const b2c_update *update = colour->update;
    const b2c_effort effort = update->effort(colour);
    const int has_constraints =
        colour->constraints.count > 0; /* which are tried, with the logical nodes, only at times */
    const double refresh =
        has_constraints ? 0.3 * (colour->constraints.work + colour->refresh.work) : colour->refresh.work;
    const double evaluation = colour->terms.work + colour->backward.work +
                              (has_constraints || update->input == B2C_COEFFICIENTS ? 0 : refresh);
    colour->work = 30 + colour->bounds.work + refresh + effort.evaluations * evaluation +
                   effort.work_per_site * b2c_sites_at_once(colour);
}

static void reserve_room(b2c_model *model, const b2c_colour *colour, const b2c_update *update) {
    const size_t per_site =
        B2C_SPARE_VECTORS + (update->effort(colour).room_per_site + sizeof(double) - 1) / sizeof(double);
    if (per_site * b2c_spare_length(colour) > model->sweep_room)
        model->sweep_room = per_site * b2c_spare_length(colour);
}

static void lay_out(gatherer *all, b2c_colour *colour) {
    b2c_builder *builder = &all->planner->builder;
    const b2c_update *update = colour->update;
    const int passes_back = update->input == B2C_GRADIENTS && !colour->kind.constraint; /* normalisers are held still */
    all->cells.count = all->stored.count = all->factors.count = all->moving_bounds.count = 0;
    for (int k = 0; k < (colour->kind.is_dense ? 1 : colour->count); k++) gather_site(all, colour, k);
    colour->cells = b2c_rows_of_cells(builder->arena, all->cells.at, all->cells.count);
    b2c_add_factors(builder, &colour->bounds, &all->moving_bounds, B2C_KERNEL(support), 0);
    b2c_add_factors(builder, &colour->bounds, &all->moving_bounds, B2C_KERNEL(censor), 0);
    b2c_add_forward(builder, &colour->refresh, passes_back ? &colour->backward : NULL, &all->stored);
    if (update->input == B2C_GRADIENTS) {
        b2c_add_factors(builder, &colour->terms, &all->factors, B2C_KERNEL(gradient), 1);
        b2c_push_targets(builder->graph, builder->scratch, &all->stored, &all->cells);
    } else if (update->input == B2C_COEFFICIENTS) {
        add_collections(all, colour);
    } else {
        if (update->defers_constraints && colour->count == 1) set_constraints_apart(all, colour);
        add_terms(all, colour);
    }
    colour->sums = b2c_stretches_of(builder, &all->cells);
    estimate_work(colour);
    reserve_room(all->planner->model, colour, update);
    if (update->stand_in) reserve_room(all->planner->model, colour, update->stand_in);
    const int drops_prior = (colour->kind.is_top_level || colour->kind.is_discrete) && !colour->kind.constraint;
    for (const b2c_step *step = colour->terms.at; step != colour->terms.at + colour->terms.count; step++)
        if (!drops_prior || step->statement != colour->kind.statement)
            B2C_PUSH(builder->arena, colour->likelihood) = *step;
}

void b2c_plan_colours(b2c_planner *planner) {
    b2c_model *model = planner->model;
    const b2c_program *program = model->graph.program;
    gatherer all = {.planner = planner,
                    .owner_of = B2C_NEW(planner->builder.scratch, int, model->graph.statement_of.count)};
    /* Children go first, so that from a rough start the data pull the effects before the effects pull their priors. */
    for (int k = 0; k < model->sites.count; k++)
        model->sites.at[k].kind.height = -program->statements[model->sites.at[k].kind.statement].stage;
    if (model->sites.count) qsort(model->sites.at, (size_t)model->sites.count, sizeof(b2c_site), by_kind);
    for (int k = 0; k < model->sites.count; k++)
        for (int c = 0; c < model->sites.at[k].kind.size; c++)
            planner->site_of[b2c_cells_of_site(model, &model->sites.at[k])[c]] = k;
    for (int first = 0, end; first < model->sites.count; first = end) {
        const b2c_site *site = &model->sites.at[first];
        for (end = first + 1;
             end < model->sites.count && !memcmp(&site->kind, &model->sites.at[end].kind, sizeof site->kind);)
            end++;
        b2c_colour colour = {.kind = site->kind, .update = model->updates[site->kind.update], .sites = site};
        colour.number = model->colours.count, colour.count = end - first;
        lay_out(&all, &colour);
        B2C_PUSH(&model->arena, model->colours) = colour;
    }
    b2c_release(planner->builder.scratch, all.owner_of), b2c_release(planner->builder.scratch, all.factors.at);
}
