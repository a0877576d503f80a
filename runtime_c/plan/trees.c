/* Which discrete cells can be summed out, the values that each can take, and the trees that they form. */
#include "plan/b2c_trees.h"

enum { PRUNING_PASSES = 16, MOST_PAIRS = 400, MOST_CONFIGURATIONS = 20000000 };

/* Returns 0, having ruled some sites out, if a row reads more than two, or two with many values. */
static int gather_rows(planning *plan, int *row_of_node) {
    const b2c_model *model = plan->planner->model;
    const b2c_blanket *blanket = &plan->planner->blanket;
    int is_clean = 1;
    for (int r = 0; r < plan->rows.count; r++) row_of_node[plan->rows.at[r].node] = -1;
    plan->members.count = plan->rows.count = plan->rows_of.count = 0;
    for (b2c_site *site = model->sites.at; site != model->sites.at + model->sites.count; site++) {
        if (!site->can_be_summed) continue;
        const int cell = *b2c_cells_of_site(model, site), low = (int)ceil(plan->graph->low[cell]),
                  m = plan->members.count;
        const int states = (int)fmin(floor(plan->graph->high[cell]), B2C_CONSTANTS - 1) - low + 1;
        b2c_find_blanket(&plan->planner->blanket, &cell, 1);
        const member added = {
            site, cell, low, states, plan->rows_of.count, blanket->factors.count, -1, -1, UINT64_MAX >> (64 - states)};
        B2C_PUSH(plan->scratch, plan->members) = added;
        for (int k = 0; k < blanket->factors.count; k++) {
            int *known = &row_of_node[blanket->factors.at[k]];
            if (*known < 0) {
                *known = plan->rows.count;
                B2C_PUSH(plan->scratch, plan->rows) = (row){blanket->factors.at[k], {m, -1}, 0};
            } else if (plan->rows.at[*known].member[1] < 0 &&
                       states * states_of(plan, plan->rows.at[*known].member[0]) <= MOST_PAIRS) {
                plan->rows.at[*known].member[1] = m;
            } else {
                is_clean = site->can_be_summed = 0;
                for (int side = 0; side < 2 && plan->rows.at[*known].member[side] >= 0; side++)
                    plan->members.at[plan->rows.at[*known].member[side]].site->can_be_summed = 0;
            }
            B2C_PUSH(plan->scratch, plan->rows_of) = *known;
        }
    }
    return is_clean;
}

static int never_changes(const planning *plan, const row *r, const double *value) {
    const b2c_statement *statement = b2c_statement_of(plan->graph, r->node);
    int is_absorbed = 0, has_other_parent = 0;
    for (int column = 0; column < statement->column_count; column++) {
        const b2c_cells cells = b2c_cells_of(plan->graph, r->node, column);
        if (!(cells.reference->flags & B2C_LIVE) || !b2c_is_random(plan->graph, cells.reference)) continue;
        int is_set = !cells.reference->moving && cells.space->known[cells.start];
        for (int side = 0; side < 2; side++)
            is_set |= r->member[side] >= 0 && plan->members.at[r->member[side]].cell == cells.start;
        if (!is_set && !column) return 0;
        has_other_parent |= !is_set;
        is_absorbed |= is_set && cells.reference->flags & B2C_ABSORBING && value[cells.start] == 0;
    }
    return is_absorbed || !has_other_parent;
}

static void evaluate_fixed_terms(planning *plan) {
    const b2c_space *space = &plan->graph->space[B2C_RANDOM];
    b2c_state state = {0};
    b2c_init_state(plan->graph, plan->scratch, &state);
    state.value = B2C_NEW(plan->scratch, double, space->size);
    for (int cell = 0; cell < space->size; cell++) state.value[cell] = space->known[cell] ? space->value[cell] : 0.5;
    plan->fixed.count = 0;
    for (row *r = plan->rows.at; r != plan->rows.at + plan->rows.count; r++) {
        r->first = plan->fixed.count;
        for (int a = 0; a < states_of(plan, r->member[0]); a++)
            for (int b = 0; b < states_of(plan, r->member[1]); b++) {
                for (int side = 0; side < 2 && r->member[side] >= 0; side++)
                    state.value[plan->members.at[r->member[side]].cell] =
                        plan->members.at[r->member[side]].low + (side ? b : a);
                state.term[0] = NAN;
                if (never_changes(plan, r, state.value))
                    b2c_run_node(plan->graph, &state, &b2c_statement_of(plan->graph, r->node)->energy, r->node);
                B2C_PUSH(plan->scratch, plan->fixed) = state.term[0];
            }
    }
}

static int prune_by(planning *plan, const row *r) {
    uint64_t supported[2] = {0, 0};
    int has_changed = 0;
    for (int a = 0; a < states_of(plan, r->member[0]); a++)
        for (int b = 0; b < states_of(plan, r->member[1]); b++)
            if (is_possible(plan, r, a, b) && plan->fixed.at[configuration(plan, r, a, b)] != -INFINITY)
                supported[0] |= (uint64_t)1 << a, supported[1] |= (uint64_t)1 << b;
    for (int side = 0; side < 2 && r->member[side] >= 0 && supported[side]; side++) {
        has_changed |= plan->members.at[r->member[side]].possible != supported[side];
        plan->members.at[r->member[side]].possible = supported[side];
    }
    return has_changed;
}

static void prune(planning *plan) {
    for (int pass = 0, has_changed = 1; has_changed && pass < PRUNING_PASSES; pass++) {
        has_changed = 0;
        for (int r = 0; r < plan->rows.count; r++)
            has_changed |= prune_by(plan, &plan->rows.at[pass % 2 ? plan->rows.count - 1 - r : r]);
    }
}

/* Returns 0, having ruled them out, if some members lie on a loop. */
static int grow_trees(planning *plan) {
    int is_forest = 1;
    plan->order.count = 0;
    for (int root = 0; root < plan->members.count; root++) {
        const int first = plan->order.count;
        int has_loop = 0;
        if (plan->members.at[root].place >= 0) continue;
        plan->members.at[root].place = first;
        B2C_PUSH(plan->scratch, plan->order) = root;
        for (int next = first; next < plan->order.count && is_open(plan, root); next++) {
            const int m = plan->order.at[next];
            for (int k = 0; k < plan->members.at[m].row_count; k++) {
                const int other = other_member(&plan->rows.at[plan->rows_of.at[plan->members.at[m].first_row + k]], m);
                if (!is_open(plan, other) || other == plan->members.at[m].parent || plan->members.at[other].parent == m)
                    continue;
                if (plan->members.at[other].place >= 0) {
                    has_loop = 1;
                    continue;
                }
                plan->members.at[other].parent = m;
                plan->members.at[other].place = plan->order.count;
                B2C_PUSH(plan->scratch, plan->order) = other;
            }
        }
        for (int k = first; has_loop && k < plan->order.count; k++)
            is_forest = plan->members.at[plan->order.at[k]].site->can_be_summed = 0;
    }
    return is_forest;
}

int b2c_find_trees(planning *plan, int *row_of_node) {
    do {
        while (!gather_rows(plan, row_of_node)) continue;
        double configurations = 0;
        for (int r = 0; r < plan->rows.count; r++)
            configurations += states_of(plan, plan->rows.at[r].member[0]) * states_of(plan, plan->rows.at[r].member[1]);
        if (!plan->members.count || configurations > MOST_CONFIGURATIONS) return 0;
        evaluate_fixed_terms(plan);
        prune(plan);
    } while (!grow_trees(plan));
    return 1;
}
