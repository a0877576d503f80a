/* Lay out the terms and the subtrees of the summed cells. */
#include <string.h>

#include "plan/b2c_trees.h"

/* Lay out the configurations of one statement's rows: those that are summed over, or those whose cells are all pinned. */
static void lay_out_terms(planning *plan, const int *nodes, int count, const int *row_of_node, int are_summed) {
    b2c_block_plan *block = &plan->planner->model->block;
    b2c_builder *builder = &plan->planner->builder;
    const b2c_statement *statement = b2c_statement_of(plan->graph, *nodes);
    B2C_LIST(b2c_variant) variants = {0};
    b2c_ints configurations = {0};
    for (int k = 0; k < count; k++) {
        const row *r = &plan->rows.at[row_of_node[nodes[k]]];
        const member none = {.cell = -1}, *first = &plan->members.at[r->member[0]];
        const member *second = r->member[1] < 0 ? &none : &plan->members.at[r->member[1]];
        if ((is_open(plan, r->member[0]) || is_open(plan, r->member[1])) != are_summed) continue;
        for (int a = 0; a < first->states; a++)
            for (int b = 0; b < states_of(plan, r->member[1]); b++) {
                if (!is_possible(plan, r, a, b) || !isnan(plan->fixed.at[configuration(plan, r, a, b)])) continue;
                B2C_PUSH(plan->scratch, variants) =
                    (b2c_variant){r->node, {first->cell, second->cell}, {first->low + a, second->low + b}};
                B2C_PUSH(plan->scratch, configurations) = configuration(plan, r, a, b);
            }
    }
    if (!variants.count) return;
    int *row_of = B2C_NEW(plan->scratch, int, variants.count);
    const b2c_batch *batch = b2c_batch_of_variants(builder, variants.at, variants.count, row_of);
    b2c_steps *lists[] = {are_summed ? &block->forest.density : &block->energy,
                          are_summed ? &block->forest.gradient : &block->gradient};
    const b2c_kernel *kernels[] = {&statement->energy, &statement->gradient};
    for (int list = 0; list < 2; list++) {
        const int earlier = lists[list]->count;
        b2c_add_steps(builder, lists[list], batch, kernels[list], NULL);
        for (int k = earlier; k < lists[list]->count; k++) lists[list]->at[k].first_row += block->forest.term_count;
    }
    if (!are_summed && statement->flags & B2C_DEFERS_DENSITY)
        b2c_add_steps(builder, &block->deferred, batch, &statement->energy, NULL);
    for (int k = 0; k < variants.count; k++) plan->term[configurations.at[k]] = block->forest.term_count + row_of[k];
    if (are_summed) block->forest.term_count += b2c_whole_lanes(batch->count);
}

static void add_entry(const planning *plan, b2c_forest *forest, int m, int parent_state, int state) {
    b2c_arena *arena = &plan->planner->model->arena;
    const member *self = &plan->members.at[m];
    double constant = 0;
    for (int k = 0; k < self->row_count; k++) {
        const row *r = &plan->rows.at[plan->rows_of.at[self->first_row + k]];
        const int other = other_member(r, m);
        int other_state = parent_state;
        if (is_open(plan, other) && other != self->parent) continue;
        if (!is_open(plan, other))
            for (other_state = 0; possible_for(plan, other) >> other_state > 1;) other_state++;
        const int c =
            r->member[0] == m ? configuration(plan, r, state, other_state) : configuration(plan, r, other_state, state);
        if (isnan(plan->fixed.at[c]))
            B2C_PUSH(arena, forest->terms) = plan->term[c];
        else
            constant += plan->fixed.at[c];
    }
    B2C_PUSH(arena, forest->constants) = constant;
    B2C_PUSH(arena, forest->first_term) = forest->terms.count;
}

static int are_alike(const b2c_forest *forest, const b2c_subtree *a, const b2c_subtree *b) {
    if (a->parent_states != b->parent_states || a->states != b->states || a->child_count != b->child_count) return 0;
    for (int k = 0; k < a->child_count; k++)
        if (forest->children.at[a->first_child + k] != forest->children.at[b->first_child + k]) return 0;
    for (int e = 0; e < a->parent_states * a->states; e++) {
        const int *x = forest->first_term.at + a->first_entry + e, *y = forest->first_term.at + b->first_entry + e;
        if (forest->constants.at[a->first_entry + e] != forest->constants.at[b->first_entry + e] ||
            x[1] - x[0] != y[1] - y[0])
            return 0;
        if (x[1] > x[0] &&
            memcmp(forest->terms.at + x[0], forest->terms.at + y[0], (size_t)(x[1] - x[0]) * sizeof(int)))
            return 0;
    }
    return 1;
}

/* Append the subtree at a member, whose children have theirs; or take it back and use an identical earlier one. */
static int add_subtree(const planning *plan, b2c_forest *forest, int m, int *slots, size_t slot_count) {
    b2c_arena *arena = &plan->planner->model->arena;
    const member *self = &plan->members.at[m];
    const int first_term = forest->terms.count;
    b2c_subtree tree = {0, 0, forest->constants.count, forest->message_count, forest->children.count, 0, 0, 0};
    for (int a = 0; a < states_of(plan, self->parent); a++) {
        if (!(possible_for(plan, self->parent) >> a & 1)) continue;
        tree.parent_states++;
        for (int b = tree.states = 0; b < self->states; b++)
            if (self->possible >> b & 1) tree.states++, add_entry(plan, forest, m, a, b);
    }
    for (int k = 0, last = self->place; k < self->row_count; k++) {
        const int other = other_member(&plan->rows.at[plan->rows_of.at[self->first_row + k]], m);
        if (other < 0 || plan->members.at[other].parent != m || plan->members.at[other].place <= last) continue;
        last = plan->members.at[other].place;
        B2C_PUSH(arena, forest->children) = forest->cells.at[last].subtree;
        tree.child_count++;
    }
    uint64_t hash = 0;
    for (int k = first_term; k < forest->terms.count; k++) hash = b2c_mix(hash, (uint64_t)forest->terms.at[k] + 1);
    for (int k = tree.first_child; k < forest->children.count; k++)
        hash = b2c_mix(hash, (uint64_t)forest->children.at[k] + 1);
    for (int k = tree.first_entry; k < forest->constants.count; k++)
        hash = b2c_mix(hash, b2c_to_bits(forest->constants.at[k]) >> 12);
    size_t slot = (size_t)(hash >> 16) % slot_count;
    while (slots[slot] >= 0 && !are_alike(forest, &forest->subtrees.at[slots[slot]], &tree))
        slot = (slot + 1) % slot_count;
    if (slots[slot] < 0) {
        slots[slot] = forest->subtrees.count;
        B2C_PUSH(arena, forest->subtrees) = tree;
        forest->message_count += tree.parent_states;
    } else {
        forest->terms.count = first_term;
        forest->children.count = tree.first_child;
        forest->constants.count = tree.first_entry;
        forest->first_term.count = tree.first_entry + 1;
    }
    forest->subtrees.at[slots[slot]].copies++;
    forest->subtrees.at[slots[slot]].root_copies += self->parent < 0;
    return slots[slot];
}

void b2c_plan_forest(b2c_planner *planner, const unsigned char *is_reached, unsigned char *is_taken) {
    b2c_model *model = planner->model;
    b2c_forest *forest = &model->block.forest;
    planning plan = {.planner = planner, .graph = &model->graph, .scratch = planner->builder.scratch};
    int *row_of_node = b2c_filled(plan.scratch, (size_t)model->graph.statement_of.count, -1), touches_block = 0;
    if (!b2c_find_trees(&plan, row_of_node)) return;
    b2c_ints nodes = {0};
    for (int r = 0; r < plan.rows.count; r++)
        touches_block |= is_reached[B2C_PUSH(plan.scratch, nodes) = plan.rows.at[r].node];
    if (!touches_block) return;

    plan.term = B2C_NEW(plan.scratch, int, plan.fixed.count);
    b2c_sort_distinct(plan.scratch, &nodes);
    for (int k = 0; k < nodes.count; k++) is_taken[nodes.at[k]] = 1;
    for (int done = 0, length; done < nodes.count; done += length) {
        length = b2c_stretch(plan.graph, nodes.at + done, nodes.count - done);
        for (int are_summed = 0; are_summed < 2; are_summed++)
            lay_out_terms(&plan, nodes.at + done, length, row_of_node, are_summed);
    }
    for (int k = 0; k < plan.order.count; k++) {
        const member *self = &plan.members.at[plan.order.at[k]];
        const int parent = self->parent < 0 ? -1 : plan.members.at[self->parent].place;
        B2C_PUSH(&model->arena, forest->cells) = (b2c_summed_cell){self->cell, -1, parent, self->low, self->possible};
        self->site->kind.is_summed = 1;
        if (plan.graph->high[self->cell] >= B2C_CONSTANTS) B2C_PUSH(&model->arena, forest->capped) = self->cell;
    }
    const size_t slot_count = 2 * (size_t)plan.order.count + 1;
    int *slots = b2c_filled(plan.scratch, slot_count, -1);
    B2C_PUSH(&model->arena, forest->first_term) = 0;
    for (int k = plan.order.count - 1; k >= 0; k--)
        if (is_open(&plan, plan.order.at[k]))
            forest->cells.at[k].subtree = add_subtree(&plan, forest, plan.order.at[k], slots, slot_count);
    forest->work = 25.0 * forest->subtrees.count + 8.0 * forest->constants.count + 2.0 * forest->terms.count;
}
