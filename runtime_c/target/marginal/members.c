/* Which cells can be marginalised.
 *
 * A row is laid out for each state of the members by putting other addresses in its columns. That cannot be done
 * within a slice, nor for a cell that every row shares, unless the row depends on nothing else and so can be computed
 * here and now. */
#include <string.h>

#include "target/marginal/b2c_compiler.h"

enum {
    SUMMED_RANGE = 64, /* values of an unbounded count that has no closed form; a chain near the end is in doubt */
    TIMES_SEEN = 3,
    UNSEEN = 20,           /* the same in a chain of counts, whose cost is the square of that */
    MOST_ROWS = 20000000,  /* for all states of all members */
    ALWAYS_AFFORDABLE = 32 /* values of a cell */
};

const b2c_gate_type *const b2c_gate_types[] = {&b2c_choice_gate, &b2c_series_gate, &b2c_beta_gate, &b2c_gamma_gate,
                                               NULL};

/* All the words of a topic model read one table, so its marks are found once. */
struct b2c_last_read {
    const int *counts;
    int start, marks;
};

static size_t last_read_count(const b2c_graph *graph) {
    return (size_t)graph->program->statement_count * (size_t)graph->most_columns;
}

int b2c_marks_read(const b2c_compiler *compiler, int node, int column) {
    const b2c_cells cells = b2c_cells_of(compiler->graph, node, column);
    struct b2c_last_read *last =
        &compiler->last_reads[compiler->graph->statement_of.at[node] * compiler->graph->most_columns + column];
    if (!(cells.reference->flags & B2C_LIVE) || !b2c_is_random(compiler->graph, cells.reference)) return 0;
    if (!last->counts || last->start != cells.start ||
        memcmp(last->counts, cells.counts, (size_t)cells.moving_count * sizeof *cells.counts)) {
        *last = (struct b2c_last_read){cells.counts, cells.start, 0};
        for (int k = 0; k < cells.count; k++) last->marks |= compiler->marks[b2c_cell_at(&cells, k)];
    }
    const int marks = last->marks;
    return marks |
           (marks & B2C_VARIES && cells.reference->flags & (B2C_NONDIFFERENTIABLE | B2C_KINKED) ? B2C_JUMPS : 0);
}

/* No row may belong to two closed forms, so the first to claim it has it. */
static const b2c_gate_type *closed_form(const b2c_blanket *blanket, const b2c_site *site, int cell,
                                        unsigned char *is_claimed) {
    const int *end = blanket->factors.at + blanket->factors.count;
    if (blanket->stored.count) return NULL;
    for (const int *node = blanket->factors.at; node != end; node++)
        if (is_claimed[*node]) return NULL;
    for (const b2c_gate_type *const *type = b2c_gate_types; *type; type++) {
        if (!(*type)->applies || !(*type)->applies(blanket, site, cell)) continue;
        for (const int *node = blanket->factors.at; node != end; node++) is_claimed[*node] = 1;
        return *type;
    }
    return NULL;
}

/* An unbounded count is worth summing only if what is observed of it is small. */
static int has_few_values(const b2c_blanket *blanket, b2c_member *member) {
    const b2c_graph *graph = blanket->graph;
    if (!member->site->kind.is_discrete || !isfinite(member->low)) return 0;
    if (member->high - member->low < B2C_BRANCHES_PER_CELL) return 1;
    if (b2c_statement_of(graph, b2c_prior_of(graph, member->cell))->flags & B2C_UNORDERED) return 0;
    double largest = -INFINITY;
    int is_in_chain = 0;
    for (const int *node = blanket->factors.at; node != blanket->factors.at + blanket->factors.count; node++) {
        if (graph->role[*node] & B2C_IS_OBSERVED) {
            const b2c_cells seen = b2c_cells_of(graph, *node, 0);
            largest = fmax(largest, seen.space->value[seen.start]);
        }
        is_in_chain |= graph->role[*node] & B2C_IS_UNKNOWN && *node != b2c_prior_of(graph, member->cell);
    }
    member->limit = member->high = member->low + SUMMED_RANGE - 1;
    if (largest > member->high / 2) return 0;
    if (is_in_chain && largest >= 0) member->limit = member->high = member->low + ceil(TIMES_SEEN * largest) + UNSEEN;
    return 1;
}

/* A count's density shows the bounds that move, unless they are those of I() or C(). */
static int has_unseen_bounds(const b2c_graph *graph, int cell) {
    const int prior = b2c_prior_of(graph, cell);
    return graph->role[prior] & B2C_HAS_MOVING_BOUNDS &&
           (!b2c_is_discrete(graph, cell) || b2c_statement_of(graph, prior)->censor.run);
}

static void consider(b2c_compiler *compiler, b2c_site *site, unsigned char *is_claimed) {
    const b2c_graph *graph = compiler->graph;
    const b2c_kind *kind = &site->kind;
    b2c_blanket *blanket = &compiler->planner->blanket;
    const int cell = *b2c_cells_of_site(compiler->planner->model, site);
    const b2c_statement *statement = b2c_statement_of(graph, b2c_prior_of(graph, cell));
    const int may_collapse = kind->site_class == B2C_SMOOTH_SITE && kind->bases && graph->low[cell] == 0;
    if (!(kind->is_discrete || may_collapse) || kind->constraint || kind->is_dense || site->is_forced || site->is_cut ||
        has_unseen_bounds(graph, cell))
        return;
    b2c_find_blanket(blanket, &cell, 1);
    b2c_member member = {site,
                         closed_form(blanket, site, cell, is_claimed),
                         cell,
                         -1,
                         ceil(fmax(graph->low[cell], statement->low)),
                         floor(fmin(graph->high[cell], statement->high)),
                         INFINITY,
                         compiler->blankets.count,
                         0,
                         -1};
    if (!member.type && has_few_values(blanket, &member)) member.type = &b2c_choice_gate;
    if (!member.type && kind->is_discrete) site->not_marginalised_since = "it has too many values to list";
    if (!member.type) return;
    for (int k = 0; k < blanket->stored.count; k++)
        B2C_PUSH(compiler->scratch, compiler->blankets) = blanket->stored.at[k];
    for (int k = 0; k < blanket->factors.count; k++)
        B2C_PUSH(compiler->scratch, compiler->blankets) = blanket->factors.at[k];
    member.node_count = compiler->blankets.count - member.first_node;
    B2C_PUSH(compiler->scratch, compiler->members) = member;
}

static void mark_cells(b2c_compiler *compiler) {
    const b2c_graph *graph = compiler->graph;
    const b2c_model *model = compiler->planner->model;
    memset(compiler->marks, 0, (size_t)graph->space[B2C_RANDOM].size);
    for (const int *cell = model->site_cells.at; cell != model->site_cells.at + model->site_cells.count; cell++)
        compiler->marks[*cell] = B2C_VARIES | (b2c_is_discrete(graph, *cell) ? B2C_JUMPS : 0);
    memset(compiler->last_reads, 0, last_read_count(graph) * sizeof *compiler->last_reads);
    compiler->nodes.count = 0;
    for (const b2c_member *m = compiler->members.at; m != compiler->members.at + compiler->members.count; m++) {
        if (!m->type) continue;
        compiler->marks[m->cell] = B2C_DEPENDS;
        for (int k = 0; k < m->node_count; k++)
            B2C_PUSH(compiler->scratch, compiler->nodes) = compiler->blankets.at[m->first_node + k];
    }
    b2c_put_in_order(graph, compiler->scratch, &compiler->nodes);
    for (const int *node = graph->order; node != graph->order + graph->statement_of.count; node++) {
        if ((graph->role[*node] & (B2C_IS_COMPUTED | B2C_IS_NEEDED)) != (B2C_IS_COMPUTED | B2C_IS_NEEDED)) continue;
        const b2c_cells own = b2c_cells_of(graph, *node, 0);
        int marks = 0;
        for (int column = 1; column < b2c_statement_of(graph, *node)->column_count; column++)
            marks |= b2c_marks_read(compiler, *node, column);
        if (marks & B2C_VARIES && b2c_statement_of(graph, *node)->distribution) marks |= B2C_JUMPS;
        for (int k = 0; k < own.count; k++) compiler->marks[b2c_cell_at(&own, k)] = (unsigned char)marks;
    }
}

/* Children first, so that a bar passes up through logical nodes to the members. */
static void bar_cells(b2c_compiler *compiler) {
    const b2c_graph *graph = compiler->graph;
    for (const int *node = compiler->nodes.at + compiler->nodes.count; node != compiler->nodes.at;) {
        const b2c_statement *statement = b2c_statement_of(graph, *--node);
        const b2c_cells own = b2c_cells_of(graph, *node, 0);
        const int is_logical = graph->role[*node] & B2C_IS_COMPUTED;
        int own_marks = 0;
        for (int k = 0; is_logical && k < own.count; k++) own_marks |= compiler->marks[b2c_cell_at(&own, k)];
        const int is_laid_out = !is_logical || own_marks & B2C_VARIES;
        const int bars_all =
            own_marks & B2C_BARRED || (is_logical && is_laid_out && (own.reference->moving || statement->distribution));
        for (int column = is_logical != 0; column < statement->column_count; column++) {
            const b2c_cells cells = b2c_cells_of(graph, *node, column);
            const int is_fixed_in_place = cells.reference->moving || cells.reference->flags & B2C_SHARED;
            if (!(bars_all || (is_laid_out && is_fixed_in_place)) ||
                !(b2c_marks_read(compiler, *node, column) & B2C_DEPENDS))
                continue;
            for (int k = 0; k < cells.count; k++) compiler->marks[b2c_cell_at(&cells, k)] |= B2C_BARRED;
        }
    }
}

static void keep_within_budget(b2c_compiler *compiler) {
    b2c_member *const end = compiler->members.at + compiler->members.count;
    double rows = 0;
    for (const b2c_member *m = compiler->members.at; m != end; m++)
        rows += m->type == &b2c_choice_gate ? (m->high - m->low + 1) * m->node_count : 0;
    for (b2c_member *m = compiler->members.at; rows > MOST_ROWS && m != end; m++)
        if (m->type == &b2c_choice_gate && m->high - m->low >= ALWAYS_AFFORDABLE)
            b2c_rule_out(m, "there are too many rows to lay out for each of its values");
}

void b2c_choose_members(b2c_compiler *compiler) {
    const b2c_model *model = compiler->planner->model;
    unsigned char *is_claimed = B2C_NEW(compiler->scratch, unsigned char, model->graph.statement_of.count);
    compiler->marks = B2C_NEW(compiler->scratch, unsigned char, model->graph.space[B2C_RANDOM].size);
    compiler->last_reads = B2C_NEW(compiler->scratch, struct b2c_last_read, last_read_count(&model->graph));
    for (b2c_site *site = model->sites.at; !model->is_gibbs_only && site != model->sites.at + model->sites.count;
         site++)
        consider(compiler, site, is_claimed);
    keep_within_budget(compiler);
    for (int has_changed = compiler->members.count; has_changed;) {
        mark_cells(compiler);
        bar_cells(compiler);
        has_changed = 0;
        for (b2c_member *m = compiler->members.at; m != compiler->members.at + compiler->members.count; m++)
            if (m->type && compiler->marks[m->cell] & B2C_BARRED)
                b2c_rule_out(m, "rows read it within a slice, or all of them share it"), has_changed = 1;
    }
}
