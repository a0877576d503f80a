#include "moves/b2c_move.h"
#include "target/filter/b2c_filter.h"
#include "target/marginal/b2c_marginal.h"

enum { LONGEST_REMARK = 400 };

static const char *scope_of(b2c_model *model, const b2c_target_plan *target) {
    b2c_text text = b2c_new_text(&model->arena, LONGEST_REMARK);
    b2c_say(&text, "on %d coordinate%s", target->size, target->size == 1 ? "" : "s");
    if (target->non_centred.count) b2c_say(&text, ", %d of them non-centred", target->non_centred.count);
    if (target->filter) b2c_say(&text, ", %d of them placed by their observations", target->filter->cells.count);
    if (target->counts.count) b2c_say(&text, ", %d of them counts", target->counts.count);
    if (target->options & B2C_CROSSES_KINKS) b2c_say(&text, ", across kinks and moving bounds");
    if (target->options & B2C_MARGINALISES) b2c_say(&text, ", with %d cells marginalised", model->marginal->cell_count);
    return text.at;
}

/* The caller of `propose` fills in the type. */
void b2c_add_move(b2c_planner *planner, b2c_move move) {
    if (move.target && !move.covers) move.covers = move.target->covers;
    if (move.target && !move.scope) move.scope = scope_of(planner->model, move.target);
    B2C_PUSH(&planner->model->arena, planner->model->moves) = move;
}

void b2c_plan_conditional(b2c_planner *planner, const b2c_ints *cells, b2c_steps *forward, b2c_steps *backward,
                          b2c_steps *terms) {
    b2c_blanket *blanket = &planner->blanket;
    b2c_find_blanket(blanket, cells->at, cells->count);
    for (int k = 0; k < blanket->beyond_cut.count; k++)
        B2C_PUSH(blanket->arena, blanket->stored) = blanket->beyond_cut.at[k];
    b2c_add_forward(&planner->builder, forward, backward, &blanket->stored);
    b2c_add_factors(&planner->builder, terms, &blanket->factors, B2C_KERNEL(log_kernel), 1);
}

int b2c_is_within_bounds(b2c_context *context) {
    const b2c_model *model = context->model;
    const b2c_position *position = &context->position;
    int is_outside = 0;
    for (int c = 0; model->graph.has_moving_bounds && c < model->colours.count; c++)
        b2c_run_steps(&model->colours.at[c].bounds, &context->workspace);
    for (const int *cell = model->unknowns.column->cell, *end = cell + model->unknowns.count; cell != end; cell++)
        is_outside |= position->value[*cell] < position->low[*cell] || position->value[*cell] > position->high[*cell];
    return !is_outside;
}

b2c_text b2c_add_remark(b2c_findings *findings, b2c_remark_kind kind) {
    const b2c_text text = b2c_new_text(findings->arena, LONGEST_REMARK);
    B2C_PUSH(findings->arena, findings->remarks) = (b2c_remark){kind, text.at};
    return text;
}
