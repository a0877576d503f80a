#include <string.h>

#include "bind/b2c_messages.h"
#include "moves/gibbs/b2c_sweeper.h"

enum { EARLY_SWEEPS = 8 }; /* of tuning, in which scales are still learnt as quickly as in the search */

b2c_sweeper b2c_new_sweeper(b2c_context *context) {
    const b2c_model *model = context->model;
    b2c_sweeper sweep = {.model = model, .state = &context->workspace, .rng = &context->rng};
    sweep.scratch = B2C_NEW(context->arena, double, model->sweep_room);
    sweep.tallies = B2C_NEW(context->arena, b2c_tally, model->colours.count);
    sweep.illegal = B2C_NEW(context->arena, int64_t, model->graph.program->statement_count);
    sweep.scale = B2C_NEW(context->arena, double, model->sites.count);
    for (int k = 0; k < model->sites.count; k++)
        sweep.scale[k] = model->sites.at[k].scale ? model->sites.at[k].scale : 1;
    return sweep;
}

void b2c_archive_sweeper(b2c_sweeper *sweep, b2c_archive *archive) {
    const b2c_model *model = sweep->model;
    B2C_ARCHIVE_ARRAY(archive, "scales", sweep->scale, model->sites.count);
    B2C_ARCHIVE_TUNING(archive, "adaptations", sweep->adaptations);
    B2C_ARCHIVE_ARRAY(archive, "tallies", sweep->tallies, model->colours.count);
    B2C_ARCHIVE_ARRAY(archive, "illegal proposals", sweep->illegal, model->graph.program->statement_count);
}

void b2c_describe_sweeper(const b2c_sweeper *sweep, b2c_findings *findings) {
    const b2c_model *model = sweep->model;
    const b2c_graph *graph = &model->graph;
    b2c_tally tally = {0, 0};
    for (const b2c_colour *colour = model->colours.at, *end = colour + model->colours.count; colour != end; colour++) {
        tally.attempts += sweep->tallies[colour->number].attempts,
            tally.accepted += sweep->tallies[colour->number].accepted;
        if (!tally.attempts || (colour + 1 != end && colour[1].kind.statement == colour->kind.statement)) continue;
        B2C_PUSH(findings->arena, findings->moves) = (b2c_move_statistics){
            .key = colour->update->word,
            .move = colour->update->name_for(&colour->kind),
            .variable = b2c_name_of(findings->arena, graph,
                                    graph->table[colour->kind.statement].statement->references->variable),
            .attempts = tally.attempts,
            .acceptance = tally.accepted / (double)tally.attempts};
        tally = (b2c_tally){0, 0};
    }
    for (int s = 0; s < graph->program->statement_count; s++) {
        if (!sweep->illegal[s]) continue;
        b2c_text text = b2c_add_remark(findings, B2C_NOTE);
        b2c_say(&text, "line %d: some proposals put a parameter out of range, and were given zero density",
                graph->table[s].statement->place.line);
    }
}

static void count_illegal(b2c_sweeper *sweep, const b2c_colour *colour) {
    for (const b2c_step *step = colour->terms.at; step != colour->terms.at + colour->terms.count; step++) {
        int found = 0;
        step->run(sweep->state, step->rows);
        for (int row = 0; row < step->rows->count; row++) found |= isnan(sweep->state->term[row]);
        sweep->illegal[step->statement] += found;
    }
}

void b2c_full_conditionals(b2c_state *state, const b2c_colour *colour, double *total) {
    if (colour->count == 1) {
        *total = b2c_sum_terms(&colour->terms, state);
        return;
    }
    memset(total, 0, (size_t)colour->count * sizeof *total);
    b2c_add_terms_by_owner(&colour->terms, state, total);
}

void b2c_judge_proposals(b2c_sweeper *sweep, const b2c_colour *colour, double *total) {
    int has_nan = 0;
    b2c_full_conditionals(sweep->state, colour, total);
    if (sweep->phase != B2C_SAMPLING || colour->kind.is_discrete || colour->kind.constraint) return;
    for (int k = 0; k < colour->count; k++) has_nan |= isnan(total[k]);
    if (has_nan) count_illegal(sweep, colour);
}

void b2c_conditional_gradients(b2c_sweeper *sweep, const b2c_colour *colour) {
    b2c_clear(sweep->state->adjoint, &colour->sums);
    b2c_run_steps(&colour->terms, sweep->state);
    b2c_run_steps(&colour->backward, sweep->state);
}

void b2c_learn_scale(const b2c_sweeper *sweep, double *scale, double move) {
    const double gain = sweep->phase == B2C_SEARCHING ? 0.3 : sweep->phase == B2C_TUNING ? 0.04 : 0;
    if (gain && isfinite(move)) *scale += gain * (fmax(2.2 * fabs(move), 1e-100) - *scale);
}

/* A censored cell whose bounds have moved past it starts again just inside them. */
static void move_inside_bounds(b2c_sweeper *sweep, const b2c_colour *colour) {
    double *value = sweep->state->value;
    int has_moved = 0;
    for (int k = 0; k < colour->cells.count; k++) {
        const int cell = colour->cells.column->cell[k];
        const double low = sweep->state->low[cell], high = sweep->state->high[cell];
        if (!(value[cell] < low || value[cell] > high) || !(low <= high)) continue;
        const double depth =
            fmin(b2c_scales_of(sweep, colour)[k / colour->kind.size], high - low) * b2c_uniform(sweep->rng);
        if (colour->kind.is_discrete)
            value[cell] = value[cell] < low ? ceil(low) : floor(high);
        else
            value[cell] = value[cell] < low ? low + depth : high - depth;
        has_moved = 1;
    }
    if (has_moved) b2c_refresh(sweep, colour);
}

static void update_at_once(b2c_sweeper *sweep, const b2c_colour *colour) {
    const b2c_update *update =
        colour->update->stand_in && sweep->phase < B2C_TUNING ? colour->update->stand_in : colour->update;
    if (colour->bounds.count) {
        b2c_run_steps(&colour->bounds, sweep->state);
        move_inside_bounds(sweep, colour);
    }
    update->draw(sweep, colour);
    if (!update->refreshes) b2c_refresh(sweep, colour);
}

/* Each site of a dense group costs a pass over all its rows. */
static void update_in_turn(b2c_sweeper *sweep, const b2c_colour *group, int turns) {
    b2c_column column = {0};
    b2c_colour one = *group;
    one.count = 1;
    one.cells = (b2c_rows){1, &column, NULL};
    for (int turn = 0; turn < turns; turn++) {
        const int k = turns < group->count ? (int)(b2c_uniform(sweep->rng) * group->count) : turn;
        one.sites = group->sites + k;
        column.cell = group->cells.column->cell + k;
        update_at_once(sweep, &one);
    }
}

/* While a target moves them all, a few at random will do. */
static int turns_of(const b2c_context *context, const b2c_colour *colour) {
    for (int t = 0; t < context->model->targets.count; t++)
        if (context->targets[t]->plan->covers & colour->kind.site_class &&
            (context->phase < B2C_TUNING || context->targets[t]->is_fitted))
            return B2C_RANDOM_SCAN;
    return colour->count;
}

/* A rounded effect would mislead its hyperparameters. To skip them is exact, since it depends only on other cells. */
static int reads_a_rounded_effect(const b2c_sweeper *sweep, const b2c_colour *colour) {
    int is_rounded = 0;
    for (const int *cell = colour->bounded_effects.at, *end = cell + colour->bounded_effects.count; cell != end; cell++)
        is_rounded |= b2c_is_saturated(sweep->state->value[*cell], sweep->state->high[*cell]);
    return is_rounded;
}

static int is_swept(const b2c_colour *colour, int classes, int cut_depth) {
    return colour->kind.site_class & classes && colour->kind.cut_depth == cut_depth;
}

double b2c_sweep_work(const b2c_model *model, int classes, int cut_depth) {
    double work = 0;
    for (const b2c_colour *colour = model->colours.at; colour != model->colours.at + model->colours.count; colour++)
        if (is_swept(colour, classes, cut_depth)) work += colour->work * (b2c_takes_turns(colour) ? colour->count : 1);
    return work;
}

double b2c_sweep(b2c_sweeper *sweep, b2c_context *context, int classes, int cut_depth) {
    const b2c_model *model = sweep->model;
    double work = 0;
    sweep->adaptations += context->phase == B2C_TUNING;
    sweep->phase = context->phase == B2C_TUNING && sweep->adaptations <= EARLY_SWEEPS ? B2C_SEARCHING : context->phase;
    for (const b2c_colour *each = model->colours.at; each != model->colours.at + model->colours.count; each++) {
        if (!is_swept(each, classes, cut_depth) ||
            (context->phase >= B2C_TUNING && reads_a_rounded_effect(sweep, each)))
            continue;
        const int turns = b2c_takes_turns(each) ? turns_of(context, each) : 1;
        const b2c_colour *colour = each;
        b2c_colour without_prior;
        if (context->phase == B2C_FITTING_DATA && !each->kind.is_discrete)
            without_prior = *each, without_prior.terms = each->likelihood, colour = &without_prior;
        if (b2c_takes_turns(colour))
            update_in_turn(sweep, colour, turns);
        else
            update_at_once(sweep, colour);
        work += turns * colour->work;
    }
    /* The bound of I() or C() takes no notice of the cell that it bounds, so that cell must follow it. */
    for (const b2c_colour *each = model->colours.at; each != model->colours.at + model->colours.count; each++)
        if (each->bounds.count && is_swept(each, classes, cut_depth) && !b2c_takes_turns(each) &&
            model->graph.table[each->kind.statement].statement->censor.run)
            update_at_once(sweep, each), work += each->work;
    context->position.version++;
    return work;
}
