/* The part of a target's gradient that is cheap: in a model of several sets of data, often all but one of them. */
#include <string.h>

#include "target/b2c_target.h"

static const double DEAR_SHARE = 0.15; /* of the whole, from which a statement's terms are left out */
static const double QUICK_SHARE = 0.2; /* that the rest may take */
static const double LEAST_WORK = 2e4;  /* of a gradient that is worth dividing */

typedef struct {
    const b2c_graph *graph;
    int count;                  /* of statements, by which these go: */
    double *work;               /* of its steps, forward and back */
    unsigned char *is_computed; /* it has forward steps */
} statements;

/* Mark a statement and those that it is computed from. Returns the work of those that were not marked yet. */
static double mark(const statements *all, int s, unsigned char *is_marked) {
    const b2c_statement *statement = all->graph->table[s].statement;
    double work = all->work[s];
    if (is_marked[s]) return 0;
    is_marked[s] = 1;
    for (int parent = 0; parent < all->count; parent++)
        for (int column = 1; all->is_computed[parent] && column < statement->column_count; column++)
            if (statement->references[column].variable == all->graph->table[parent].statement->references->variable)
                work += mark(all, parent, is_marked);
    return work;
}

static int has_random_parent(const b2c_graph *graph, int s) {
    const b2c_table *table = &graph->table[s];
    return !b2c_is_top_level(graph, table->first_node + table->row_count - 1);
}

static void keep_steps(b2c_arena *arena, b2c_steps *kept, const b2c_steps *steps, const unsigned char *is_kept) {
    for (const b2c_step *step = steps->at; step != steps->at + steps->count; step++)
        if (is_kept[step->statement]) B2C_PUSH(arena, *kept) = *step, kept->work += step->work;
}

void b2c_plan_quick_part(b2c_planner *planner, b2c_target_plan *plan, const b2c_ints *computed) {
    const b2c_graph *graph = &planner->model->graph;
    b2c_arena *scratch = planner->builder.scratch;
    const int count = graph->program->statement_count;
    const statements all = {graph, count, B2C_NEW(scratch, double, count), B2C_NEW(scratch, unsigned char, count)};
    unsigned char *is_kept = B2C_NEW(scratch, unsigned char, count), *is_read = B2C_NEW(scratch, unsigned char, count);
    const b2c_steps *const lists[] = {&plan->forward, &plan->gradient, &plan->backward};
    double work = plan->density_work - plan->forward.work; /* of the transforms */
    int may_be_stiff = 0;
    if (plan->whole_work < LEAST_WORK) return;
    for (int list = 0; list < 3; list++)
        for (const b2c_step *step = lists[list]->at; step != lists[list]->at + lists[list]->count; step++)
            all.work[step->statement] += step->work, all.is_computed[step->statement] |= !list;
    for (int s = 0; s < count; s++) {
        if (graph->table[s].statement->kind != B2C_STOCHASTIC || !all.work[s]) continue;
        if (all.is_computed[s] || mark(&all, s, memset(is_read, 0, (size_t)count)) < DEAR_SHARE * plan->whole_work)
            work += mark(&all, s, is_kept), may_be_stiff |= has_random_parent(graph, s);
    }
    if (!may_be_stiff || work + plan->shared_count * plan->shared_count / 4.0 > QUICK_SHARE * plan->whole_work) return;

    b2c_ints nodes = {0}, cells = {0};
    b2c_steps *const kept[] = {&plan->quick.forward, &plan->quick.gradient, &plan->quick.backward};
    for (int list = 0; list < 3; list++) keep_steps(planner->builder.arena, kept[list], lists[list], is_kept);
    for (int k = 0; k < computed->count; k++)
        if (is_kept[graph->statement_of.at[computed->at[k]]]) B2C_PUSH(scratch, nodes) = computed->at[k];
    b2c_push_targets(graph, scratch, &nodes, &cells);
    for (int j = 0; j < plan->slot_count; j++) B2C_PUSH(scratch, cells) = plan->cell[j];
    plan->quick.adjoints = b2c_stretches_of(&planner->builder, &cells);
    plan->quick.work = work;
}
