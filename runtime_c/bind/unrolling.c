/* Sums and products that are cheaper as recursions, with a row for each term.
 *
 * A term with a factor that the data fix at 0 gets no row, so a product of sparse matrices reads only the cells that
 * matter. Rows whose slices begin at the same cells, or end at them, share their partial results, so sums over a
 * growing range cost its length and not the square. The new rows replace the statement's table. */
#include "bind/b2c_graph.h"
#include "support/b2c_hash.h"

enum {
    ROW_WORK = 5,              /* of one new row, in terms of a dense sum */
    SUM_WORK = 2,              /* of beginning a dense sum, likewise */
    MOST_ADDED_ROWS = 1 << 22, /* beyond two for each sum, since each has a cell in every chain */
    LONG_RANGE = 200,          /* terms on average, from which a sum is unrolled before its links are listed */
    STARTS = 16                /* cells that hold the empty result; with one, each addition to its adjoint would wait */
};

enum { START = -1 }; /* in place of a cell with a partial result */

/* One row of the recursion. A partial result that no variable holds is numbered down from START. */
typedef struct {
    int origin, lane, so_far, target;
} b2c_link;

typedef struct {
    b2c_graph *graph;
    const b2c_table *table;
    const b2c_statement *form;
    int drops_terms;         /* those with a factor of 0 */
    int is_reversed;         /* the terms are taken from the last to the first */
    b2c_cells *cells;        /* of the present sum, by column of the form */
    int length;              /* its number of terms */
    b2c_key_table families;  /* sums with the same first terms */
    B2C_LIST(b2c_ints) kept; /* by family: where the result of its first 1, 2, ... terms is */
    b2c_words key;
    B2C_LIST(b2c_link) links;
    int added;     /* cells */
    double saving; /* the dense sums' work, less that of the links so far */
} unroller;

static int is_computed(const unroller *u, int row) {
    return u->graph->role[u->table->first_node + row] & B2C_IS_COMPUTED;
}

static void look_at(unroller *u, int row) {
    for (int column = 0; column < u->form->column_count; column++) {
        u->cells[column] = b2c_cells_of(u->graph, u->table->first_node + row, u->form->references[column].source);
        if (u->cells[column].moving_count) u->length = u->cells[column].count;
    }
}

static int lane_of(const unroller *u, int term) { return u->is_reversed ? u->length - 1 - term : term; }
static int cell_of(const b2c_cells *cells, int lane) { return b2c_cell_at(cells, cells->moving_count ? lane : 0); }

static double number_of(const unroller *u, int row, int column) {
    return u->table->column[u->form->references[column].source].number[row];
}

static int is_idle(const unroller *u, int term) {
    for (int column = 1; u->drops_terms && column < u->form->column_count; column++) {
        if (!(u->form->references[column].flags & B2C_VANISHING)) continue;
        const b2c_cells *cells = &u->cells[column];
        const int cell = cell_of(cells, lane_of(u, term));
        if (cells->space->known[cell] && cells->space->value[cell] == 0) return 1;
    }
    return 0;
}

static b2c_ints *family_of(unroller *u, int row, int shares) {
    b2c_arena *arena = u->graph->arena;
    u->key.count = 0;
    for (int column = 1; shares && column < u->form->column_count; column++)
        if (u->form->references[column].source)
            B2C_PUSH(arena, u->key) = u->cells[column].space ? (uint64_t)cell_of(&u->cells[column], lane_of(u, 0))
                                                             : b2c_to_bits(number_of(u, row, column));
    const int family = shares ? b2c_intern(&u->families, u->key.at, u->key.count) : 0;
    if (family == u->kept.count) B2C_PUSH(arena, u->kept) = (b2c_ints){0};
    if (!shares) u->kept.at[family].count = 0;
    return &u->kept.at[family];
}

static int latest(const b2c_ints *results, int terms) { return terms ? results->at[terms - 1] : START; }

static void link_sum(unroller *u, int row, int shares) {
    b2c_arena *arena = u->graph->arena;
    look_at(u, row);
    int last = u->length - 1;
    while (last >= 0 && is_idle(u, last)) last--;
    if (last < 0) return;
    b2c_ints *results = family_of(u, row, shares);
    const int links_before = u->links.count, is_twin = results->count > last && results->at[last] >= 0;
    for (int term = results->count; term < last; term++) {
        int result = latest(results, term);
        if (!is_idle(u, term)) {
            B2C_PUSH(arena, u->links) = (b2c_link){row, lane_of(u, term), result, START - ++u->added};
            result = START - u->added;
        }
        B2C_PUSH(arena, *results) = result;
    }
    B2C_PUSH(arena, u->links) = (b2c_link){row, lane_of(u, last), latest(results, last), u->cells->start};
    if (results->count == last) B2C_PUSH(arena, *results) = u->cells->start;
    /* A sum that equals an earlier one is merged with it later, and so costs nothing in either form. */
    u->saving -= is_twin ? SUM_WORK + u->length : ROW_WORK * (u->links.count - links_before);
}

static void forget_families(unroller *u) {
    for (int k = 0; k < u->kept.count; k++) b2c_release(u->graph->arena, u->kept.at[k].at);
    u->kept.count = 0;
    b2c_clear_keys(&u->families);
}

/* Whether the links are less work than these many terms in dense sums. It stops as soon as they cannot be. */
static int link_sums(unroller *u, int shares, double sums, double terms) {
    int is_cheaper = 1;
    u->links.count = u->added = 0;
    u->saving = terms + SUM_WORK * sums;
    for (int row = 0; row < u->table->row_count && is_cheaper; row++) {
        if (is_computed(u, row)) link_sum(u, row, shares);
        is_cheaper = u->saving >= 0 && u->links.count <= 2 * sums + MOST_ADDED_ROWS;
    }
    forget_families(u);
    return is_cheaper;
}

/* A Dirichlet prior is seen to be conjugate only if the total of its weights is one node. */
static int totals_unknown_weights(const unroller *u) {
    for (const b2c_cells *cells = u->cells + 1; cells != u->cells + u->form->column_count; cells++)
        for (int k = 0; cells->moving_count && cells->reference->flags & B2C_WEIGHTS && k < cells->count; k++) {
            const int parent =
                b2c_is_random(u->graph, cells->reference) ? b2c_producer(u->graph, cell_of(cells, k)) : -1;
            if (parent >= 0 && u->graph->role[parent] & B2C_IS_UNKNOWN) return 1;
        }
    return 0;
}

static int pays(unroller *u) {
    double terms = 0, sums = 0;
    int is_needed = 0, has_idle_term = 0, lengths_vary = 0, length = -1;
    for (int row = 0; row < u->table->row_count; row++) {
        if (!is_computed(u, row)) continue;
        look_at(u, row);
        if (totals_unknown_weights(u)) return 0;
        is_needed |= u->graph->role[u->table->first_node + row] & B2C_IS_NEEDED;
        lengths_vary |= length >= 0 && u->length != length;
        terms += length = u->length, sums++;
        for (int term = 0; u->drops_terms && term < length && !has_idle_term; term++) has_idle_term = is_idle(u, term);
    }
    if (u->drops_terms ? !is_needed || !(lengths_vary || has_idle_term) : !lengths_vary || terms < LONG_RANGE * sums)
        return 0;
    if (link_sums(u, lengths_vary, sums, terms)) return 1;
    u->is_reversed = 1;
    return lengths_vary && link_sums(u, 1, sums, terms);
}

static void set_constant(b2c_space *space, int cell, double value) {
    space->value[cell] = value;
    space->known[cell] = B2C_COMPUTED;
}

static b2c_table table_of_links(unroller *u) {
    b2c_graph *graph = u->graph;
    const int count = u->links.count, first_start = b2c_add_cells(graph, STARTS + u->added);
    const int first_added = first_start + STARTS - 1;
    b2c_table table = {.statement = u->form, .row_count = count, .is_measured = 1, .is_listed = 1};
    table.origin = B2C_NEW(graph->arena, b2c_origin, count);
    table.column = B2C_NEW(graph->arena, b2c_entries, u->form->column_count);
    for (int k = 0; k < STARTS; k++) set_constant(&graph->space[B2C_RANDOM], first_start + k, u->form->empty_result);
    for (int column = 0; column < u->form->column_count; column++) {
        const b2c_reference *reference = &u->form->references[column];
        b2c_entries *entries = &table.column[column];
        if ((entries->is_shared = (reference->flags & B2C_SHARED) != 0))
            entries->cell = u->table->column[reference->source].cell;
        else if (reference->variable == B2C_NUMBER)
            entries->number = B2C_NEW(graph->arena, double, count);
        else
            entries->cell = B2C_NEW(graph->arena, int, count);
    }
    for (int row = 0; row < count; row++) {
        const b2c_link *at = &u->links.at[row];
        if (!row || at->origin != at[-1].origin) look_at(u, at->origin);
        table.origin[row] = (b2c_origin){at->origin, u->cells->start};
        for (int column = 0; column < u->form->column_count; column++) {
            const b2c_entries *entries = &table.column[column];
            const int result = column ? at->so_far : at->target;
            if (entries->is_shared) continue;
            if (entries->number)
                entries->number[row] = number_of(u, at->origin, column);
            else if (u->form->references[column].source)
                entries->cell[row] = cell_of(&u->cells[column], at->lane);
            else
                entries->cell[row] = result >= 0       ? result
                                     : result == START ? first_start + row % STARTS
                                                       : first_added + START - result;
        }
    }
    return table;
}

/* A sum that has no link is a constant. */
static void fix_empty_sums(const unroller *u) {
    b2c_space *space = &u->graph->space[B2C_RANDOM];
    const b2c_link *next = u->links.at, *end = next + u->links.count;
    for (int row = 0; row < u->table->row_count; row++) {
        const int cell = u->table->column->cell[row];
        while (next != end && next->origin < row) next++;
        if (is_computed(u, row) && (next == end || next->origin != row))
            set_constant(space, cell, u->form->empty_result);
    }
}

static int unroll(b2c_graph *graph, b2c_table *table, int drops_terms) {
    const b2c_statement *form = table->statement->unrolled;
    unroller u = {.graph = graph, .table = table, .form = form, .families = {.table = {.arena = graph->arena}}};
    u.drops_terms = drops_terms;
    u.cells = B2C_NEW(graph->arena, b2c_cells, form->column_count);
    const int is_unrolled = pays(&u);
    if (is_unrolled) {
        const b2c_table links = table_of_links(&u);
        fix_empty_sums(&u);
        *table = links;
        if (form->column_count > graph->most_columns) graph->most_columns = form->column_count;
    }
    void *used[] = {u.cells, u.kept.at, u.key.at, u.links.at};
    for (size_t k = 0; k < sizeof used / sizeof *used; k++) b2c_release(graph->arena, used[k]);
    return is_unrolled;
}

static int unroll_all(b2c_graph *graph, int drops_terms) {
    int has_changed = 0;
    for (b2c_table *table = graph->table; table != graph->table + graph->program->statement_count; table++)
        if (table->statement->unrolled) has_changed |= unroll(graph, table, drops_terms);
    if (has_changed) b2c_renumber_nodes(graph);
    return has_changed;
}

int b2c_unroll_long_ranges(b2c_graph *graph) { return unroll_all(graph, 0); }
int b2c_unroll_reductions(b2c_graph *graph) { return unroll_all(graph, 1); }
