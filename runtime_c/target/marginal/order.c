/* Put each connected set of members in a row, in which few values must be remembered at once, and compile it. */
#include <stdlib.h>

#include "target/marginal/b2c_compiler.h"

enum { MOST_FAILURES = 3 }; /* of sets that begin in one statement, after which the others are not tried */
static const double MOST_EFFORT = 3e7;

typedef struct {
    int level, item;
} placed;

typedef struct {
    b2c_compiler *compiler;
    int *first_member, *members_of; /* by node: the members in whose blankets it is, parents first */
    int *node_visit, *member_visit, visit;
    b2c_ints frontier;
    B2C_LIST(placed) members, nodes;
    b2c_sequence sequence;
} orderer;

static int by_level(const void *first, const void *second) {
    const placed *a = first, *b = second;
    return a->level != b->level ? (a->level > b->level) - (a->level < b->level)
                                : (a->item > b->item) - (a->item < b->item);
}

static void list_members_by_node(orderer *o, const placed *ranked, int count) {
    const b2c_compiler *compiler = o->compiler;
    const int node_count = compiler->graph->statement_of.count;
    o->first_member = B2C_NEW(compiler->scratch, int, node_count + 2);
    o->members_of = B2C_NEW(compiler->scratch, int, compiler->blankets.count);
    for (int pass = 0; pass < 2; pass++) {
        for (int k = 0; k < count; k++) {
            const b2c_member *member = &compiler->members.at[ranked[k].item];
            for (const int *node = compiler->blankets.at + member->first_node, *end = node + member->node_count;
                 node != end; node++) {
                if (pass)
                    o->members_of[o->first_member[*node + 1]++] = ranked[k].item;
                else
                    o->first_member[*node + 2]++;
            }
        }
        for (int node = 0; !pass && node < node_count; node++) o->first_member[node + 2] += o->first_member[node + 1];
    }
}

/* Depth first suits trees, and breadth first suits chains side by side. Choices get even levels. */
static void search(orderer *o, int root, int is_depth_first) {
    const b2c_compiler *compiler = o->compiler;
    int next_level = 0;
    o->visit++;
    o->members.count = o->nodes.count = o->frontier.count = 0;
    B2C_PUSH(compiler->scratch, o->frontier) = root;
    for (int head = 0; head < o->frontier.count;) {
        const int m = is_depth_first ? o->frontier.at[--o->frontier.count] : o->frontier.at[head++];
        b2c_member *member = &compiler->members.at[m];
        if (o->member_visit[m] == o->visit) continue;
        o->member_visit[m] = o->visit;
        member->level = member->type->prepare ? -1 : 2 * next_level++;
        B2C_PUSH(compiler->scratch, o->members) = (placed){0, m};
        for (int k = 0; k < member->node_count; k++) {
            const int node =
                compiler->blankets.at[member->first_node + (is_depth_first ? member->node_count - 1 - k : k)];
            const int first = o->first_member[node], count = o->first_member[node + 1] - first;
            if (o->node_visit[node] == o->visit) continue;
            o->node_visit[node] = o->visit;
            B2C_PUSH(compiler->scratch, o->nodes) = (placed){0, compiler->graph->rank[node]};
            for (int j = 0; j < count; j++)
                B2C_PUSH(compiler->scratch, o->frontier) = o->members_of[first + (is_depth_first ? count - 1 - j : j)];
        }
    }
}

static int latest_level(const orderer *o, int node) {
    int level = -1;
    for (int k = o->first_member[node]; k < o->first_member[node + 1]; k++)
        if (o->compiler->members.at[o->members_of[k]].level > level)
            level = o->compiler->members.at[o->members_of[k]].level;
    return level;
}

static int follows_its_parents(const orderer *o, const b2c_member *member) {
    return latest_level(o, b2c_prior_of(o->compiler->graph, member->cell)) == member->level;
}

/* A sum is split by the priors of its terms, so those may read no later member. */
static void pair_terms(const orderer *o) {
    b2c_member *members = o->compiler->members.at, *last = NULL;
    for (const int *m = o->sequence.members.at; m != o->sequence.members.at + o->sequence.members.count; m++) {
        const int may_be_term = follows_its_parents(o, &members[*m]);
        members[*m].sum = last && may_be_term ? b2c_sum_of(o->compiler, last, &members[*m]) : -1;
        if (members[*m].sum >= 0) last->sum = members[*m].sum;
        last = may_be_term && members[*m].sum < 0 ? &members[*m] : NULL;
    }
}

/* Both terms of a sum are chosen at the level of the first. The second's is left for the rows that read the total. */
static int level_of_node(const orderer *o, int node) {
    const int level = latest_level(o, node);
    const b2c_member *members = o->compiler->members.at, *member = &members[o->sequence.members.at[level]];
    const int is_second = level && member->sum >= 0 && members[o->sequence.members.at[level - 1]].sum == member->sum;
    return level - (is_second && (node == member->sum || node == b2c_prior_of(o->compiler->graph, member->cell)));
}

/* A closed form comes straight after the last choice that it depends on, and a node with the last of its members. */
static const b2c_sequence *sequence_from(orderer *o, int root, int is_depth_first) {
    const b2c_compiler *compiler = o->compiler;
    b2c_sequence *sequence = &o->sequence;
    search(o, root, is_depth_first);
    for (placed *at = o->members.at; at != o->members.at + o->members.count; at++) {
        const b2c_member *member = &compiler->members.at[at->item];
        at->level = member->level;
        for (int k = 0; member->level < 0 && k < member->node_count; k++)
            at->level = (int)fmax(at->level, latest_level(o, compiler->blankets.at[member->first_node + k]) + 1);
    }
    qsort(o->members.at, (size_t)o->members.count, sizeof(placed), by_level);
    sequence->members.count = sequence->nodes.count = sequence->first_node.count = 0;
    for (int level = 0; level < o->members.count; level++)
        compiler->members.at[B2C_PUSH(compiler->scratch, sequence->members) = o->members.at[level].item].level = level;
    pair_terms(o);
    for (placed *at = o->nodes.at; at != o->nodes.at + o->nodes.count; at++)
        at->level = level_of_node(o, compiler->graph->order[at->item]);
    qsort(o->nodes.at, (size_t)o->nodes.count, sizeof(placed), by_level);
    for (int level = 0, n = 0; level <= o->members.count; level++) {
        B2C_PUSH(compiler->scratch, sequence->first_node) = n;
        for (; n < o->nodes.count && o->nodes.at[n].level == level; n++)
            B2C_PUSH(compiler->scratch, sequence->nodes) = compiler->graph->order[o->nodes.at[n].item];
    }
    return sequence;
}

static void compile_sets(b2c_compiler *compiler) {
    const b2c_graph *graph = compiler->graph;
    orderer o = {.compiler = compiler};
    int *failures = B2C_NEW(compiler->scratch, int, graph->program->statement_count), count = 0;
    placed *ranked = B2C_NEW(compiler->scratch, placed, compiler->members.count);
    for (int m = 0; m < compiler->members.count; m++)
        if (compiler->members.at[m].type)
            ranked[count++] = (placed){graph->rank[b2c_prior_of(graph, compiler->members.at[m].cell)], m};
    if (!count) return;
    qsort(ranked, (size_t)count, sizeof *ranked, by_level);
    list_members_by_node(&o, ranked, count);
    b2c_open_trial_points(compiler);
    o.node_visit = B2C_NEW(compiler->scratch, int, graph->statement_of.count);
    o.member_visit = B2C_NEW(compiler->scratch, int, compiler->members.count);
    for (const placed *root = ranked; root != ranked + count; root++) {
        if (o.member_visit[root->item]) continue;
        int *failed = &failures[compiler->members.at[root->item].site->kind.statement];
        const b2c_sequence *sequence = sequence_from(&o, root->item, 1);
        if (*failed < MOST_FAILURES && compiler->effort < MOST_EFFORT &&
            (b2c_build_trellis(compiler, sequence) || b2c_build_trellis(compiler, sequence_from(&o, root->item, 0))))
            continue;
        ++*failed;
        for (int k = 0; k < sequence->members.count; k++)
            b2c_rule_out(&compiler->members.at[sequence->members.at[k]],
                         "it is tied to others that have too many states between them");
    }
}

/* Whether a site is a leaf that is confined on just one side. */
static int is_in_a_tail(const b2c_graph *graph, const b2c_site *site, int cell) {
    const b2c_statement *statement = b2c_statement_of(graph, b2c_prior_of(graph, cell));
    return statement->tail.run && site->kind.site_class == B2C_SMOOTH_SITE && site->factor_count == 1 &&
           (graph->low[cell] > statement->low) != (graph->high[cell] < statement->high);
}

/* Those whose rows the circuit does not read. */
static void add_tails(b2c_planner *planner, b2c_marginal_plan *plan) {
    const b2c_model *model = planner->model;
    b2c_ints nodes = {0};
    for (b2c_site *site = model->sites.at; site != model->sites.at + model->sites.count; site++) {
        const int cell = *b2c_cells_of_site(model, site), node = b2c_prior_of(&model->graph, cell);
        if (plan->is_taken[node] || !is_in_a_tail(&model->graph, site, cell)) continue;
        b2c_find_blanket(&planner->blanket, &cell, 1);
        if (planner->blanket.stored.count) continue;
        site->kind.site_class = B2C_COLLAPSED_SITE;
        site->marginalised_as = "integrated out, by its cdf";
        plan->is_taken[node] = plan->is_drawn[node] = 1;
        B2C_PUSH(planner->builder.scratch, nodes) = node;
    }
    const double earlier = plan->pinned_gradients.work;
    b2c_add_factors(&planner->builder, &plan->pinned, &nodes, B2C_KERNEL(tail), 0);
    b2c_add_factors(&planner->builder, &plan->pinned_gradients, &nodes, B2C_KERNEL(tail_gradient), 0);
    b2c_add_factors(&planner->builder, &plan->tail_draws, &nodes, B2C_KERNEL(tail_draw), 0);
    plan->gradient_work += plan->pinned_gradients.work - earlier;
    plan->draw_work += plan->tail_draws.work;
    plan->cell_count += nodes.count;
}

void b2c_plan_marginal(b2c_planner *planner) {
    b2c_model *model = planner->model;
    b2c_arena *scratch = planner->builder.scratch;
    b2c_compiler compiler = {.planner = planner, .graph = &model->graph, .scratch = scratch};
    compiler.constant_keys.table.arena = compiler.variant_keys.table.arena = compiler.gates.table.arena =
        compiler.split_keys.table.arena = scratch;
    b2c_choose_members(&compiler);
    compile_sets(&compiler);
    int has_tails = 0;
    for (const b2c_site *site = model->sites.at; site != model->sites.at + model->sites.count; site++)
        has_tails |= is_in_a_tail(&model->graph, site, *b2c_cells_of_site(model, site));
    if (!compiler.cells.count && !has_tails) return;
    b2c_marginal_plan *plan = b2c_lay_out_circuit(&compiler);
    b2c_ints logical = {0};
    plan->is_taken = B2C_NEW(&model->arena, unsigned char, model->graph.statement_of.count);
    plan->is_drawn = B2C_NEW(&model->arena, unsigned char, model->graph.statement_of.count);
    for (const b2c_member *m = compiler.members.at; m != compiler.members.at + compiler.members.count; m++) {
        if (!m->type) continue;
        m->site->kind.site_class = m->site->kind.is_discrete ? B2C_SUMMED_SITE : B2C_COLLAPSED_SITE;
        m->site->marginalised_as = m->type->name;
        plan->is_drawn[b2c_prior_of(&model->graph, m->cell)] = 1;
        plan->cell_count++;
        plan->has_limits |= isfinite(m->limit);
        plan->draw_work += m->type->draw ? 120 : 12;
        for (const int *node = compiler.blankets.at + m->first_node, *end = node + m->node_count; node != end; node++) {
            if (!plan->is_taken[*node] && model->graph.role[*node] & B2C_IS_COMPUTED)
                B2C_PUSH(scratch, logical) = *node;
            plan->is_taken[*node] = 1;
        }
    }
    for (int k = 0; k < logical.count; k++) plan->is_drawn[logical.at[k]] = 1;
    b2c_add_forward(&planner->builder, &plan->refresh, NULL, &logical);
    plan->draw_work += plan->refresh.work;
    add_tails(planner, plan);
    if (plan->cell_count) model->marginal = plan;
}
