/* A model bound to data, as a graph of nodes and cells. A node is one row of one statement. */
#ifndef B2C_GRAPH_H
#define B2C_GRAPH_H

#include "b2c.h"
#include "b2c_generated.h"
#include "support/b2c_arena.h"

enum { B2C_MOST_ROWS = 200000000, B2C_MOST_CELLS = 400000000 };

/* Cells have addresses in one of two spaces: B2C_RANDOM for variables that can be random, and B2C_FIXED for the rest. */
typedef struct {
    int size, capacity;
    double *value;
    unsigned char *known;      /* one of the three below */
    int *logical, *stochastic; /* the node that defines each cell in that way, or -1; void for plain data */
} b2c_space;

enum { B2C_FIXED, B2C_RANDOM };
enum { B2C_NOT_KNOWN, B2C_GIVEN, B2C_COMPUTED };

typedef struct {
    const b2c_array *given; /* only during bind */
    int64_t leading_values; /* of those, how many are known to come before any NA */
    int start, size;
    int is_placed, is_declared, has_data;
    int is_plain_data;             /* it is fixed, has no NA, and no statement defines any of it */
    int rows_read, is_looped_over; /* the last row that the model reads, and whether a loop moves down its rows */
    int unmeasured, unlisted;      /* how many of its statements have not yet given their sizes, and their rows */
    int64_t shape[B2C_MAX_RANK];
} b2c_storage;

typedef struct {
    int *cell, *counts; /* counts has, for each row, the length of each dimension that moves */
    double *number;
    int moving_count, is_shared; /* a column that no row changes is kept only once */
} b2c_entries;

static inline size_t b2c_entry_of(const b2c_entries *entries, int row) { return entries->is_shared ? 0 : (size_t)row; }

/* The row that a term of an unrolled sum comes from, and the cell that it defined. */
typedef struct {
    int row, cell;
} b2c_origin;

typedef struct {
    const b2c_statement *statement; /* or the trick or the unrolled form that stands in for it */
    int row_count, capacity, first_node, is_measured, is_listed;
    b2c_entries *column;
    b2c_origin *origin; /* by row, if it is unrolled */
} b2c_table;

/* What a node is, given the data. */
enum {
    B2C_IS_CONSTANT = 1,
    B2C_IS_COMPUTED = 2,  /* logical and not constant, or a function such as dinterval that is not observed */
    B2C_IS_OBSERVED = 4,  /* in all of its cells */
    B2C_IS_UNKNOWN = 8,   /* in any of them */
    B2C_IS_NEEDED = 16,   /* by the sampler; the others are barren, and computed only for output */
    B2C_IS_ON_CYCLE = 32, /* it is placed before some of its parents */
    B2C_HAS_MOVING_BOUNDS = 64,
    B2C_SERVES_START = 128
};

/* Rows in succession that read the same cells through one column, so that a slice which all rows share counts once. */
typedef struct {
    int node, count, column;
} b2c_readers;

typedef struct {
    const b2c_program *program;
    b2c_arena *arena;
    b2c_space space[2];
    b2c_storage *storage; /* by variable */
    b2c_layout *layout;
    b2c_table *table;      /* by statement */
    b2c_ints statement_of; /* by node, as are the next two */
    unsigned char *role;
    double *weight; /* how many rows it stands for in a sum, which may be 0; NULL if each stands for itself */
    unsigned char *is_implied; /* that is 0, or the bounds of its parent already ensure it; NULL if none is */
    int *rank;                 /* its place in `order` */
    int *order;                /* nodes, parents first, with the rows of a statement together where they can be */
    int *first_edge; /* edges first_edge[c] to first_edge[c + 1] give b2c_readers_at the readers of the random cell c */
    int edge_count, *edges;     /* a place in `readers`; or ~node, for a lone row that reads a lone cell, as most do */
    unsigned char *edge_column; /* of such a row */
    B2C_LIST(b2c_readers) readers;
    double *low, *high; /* by random cell; void for those of an observed node whose support is constant */
    int has_cycle, has_moving_bounds, widest, most_columns;
    int tight_colons; /* the kinds of loose range that are read as in JAGS */
    b2c_text notes;
} b2c_graph;

static inline int b2c_reads_lone_cells(const b2c_reference *reference) {
    return !reference->moving && !(reference->flags & B2C_SHARED);
}

static inline b2c_readers b2c_readers_at(const b2c_graph *graph, int edge) {
    const int link = graph->edges[edge];
    return link < 0 ? (b2c_readers){~link, 1, graph->edge_column[edge]} : graph->readers.at[link];
}

static inline const b2c_statement *b2c_statement_of(const b2c_graph *graph, int node) {
    return graph->table[graph->statement_of.at[node]].statement;
}

static inline double b2c_weight_of(const b2c_graph *graph, int node) { return graph->weight ? graph->weight[node] : 1; }

/* Whether the sampler keeps it up to date, or sums it. */
static inline int b2c_is_in_use(const b2c_graph *graph, int node) {
    return graph->role[node] & B2C_IS_NEEDED && b2c_weight_of(graph, node);
}

static inline int b2c_is_hidden(const b2c_graph *graph, int variable) {
    return graph->program->symbols[variable].is_hidden;
}

static inline int b2c_is_random(const b2c_graph *graph, const b2c_reference *reference) {
    return reference->variable >= 0 && graph->program->symbols[reference->variable].is_random;
}

/* The node that sets a random cell, or -1 if it is known or undefined. */
static inline int b2c_producer(const b2c_graph *graph, int cell) {
    const b2c_space *space = &graph->space[B2C_RANDOM];
    return space->known[cell] ? -1 : space->logical[cell] >= 0 ? space->logical[cell] : space->stochastic[cell];
}

/* The cells that a node refers to through one column, in row-major order; under a random index, all the candidates. */
typedef struct {
    const b2c_reference *reference;
    const b2c_space *space;
    const int *counts, *stride;
    int start, count, moving_count;
    int step; /* between cells, if one dimension moves */
} b2c_cells;

static inline b2c_cells b2c_cells_of(const b2c_graph *graph, int node, int column) {
    const b2c_table *table = &graph->table[graph->statement_of.at[node]];
    const b2c_entries *entries = &table->column[column];
    const size_t row = b2c_entry_of(entries, node - table->first_node);
    b2c_cells cells = {&table->statement->references[column], NULL, NULL, NULL, 0, 0, entries->moving_count, 0};
    if (cells.reference->variable == B2C_NUMBER) return cells;
    cells.space = &graph->space[b2c_is_random(graph, cells.reference)];
    cells.start = entries->cell[row];
    cells.count = 1;
    if (!entries->moving_count) return cells;
    cells.counts = entries->counts + row * (size_t)entries->moving_count;
    cells.stride = graph->layout[cells.reference->variable].stride;
    for (int k = 0; k < entries->moving_count; k++) cells.count *= cells.counts[k];
    for (int d = 0; entries->moving_count == 1 && cells.reference->moving >> d; d++) cells.step = cells.stride[d];
    return cells;
}

/* Where those begin, for a column that is not a number. */
static inline int b2c_first_cell(const b2c_table *table, int node, int column) {
    return table->column[column].cell[b2c_entry_of(&table->column[column], node - table->first_node)];
}

int b2c_sliced_cell(const b2c_cells *cells, int k);
static inline int b2c_cell_at(const b2c_cells *cells, int k) {
    return cells->moving_count > 1 ? b2c_sliced_cell(cells, k) : cells->start + k * cells->step;
}

/* An address as bits that no number has, for comparing what rows read. */
static inline uint64_t b2c_address_bits(int cell) { return 0xFFF4000000000000u | (uint64_t)cell; }

/* Whether a node refers, through this column, to just the cells that the row before it does. */
static inline int b2c_repeats(const b2c_graph *graph, int node, int column) {
    const b2c_table *table = &graph->table[graph->statement_of.at[node]];
    const b2c_entries *entries = &table->column[column];
    const size_t row = (size_t)(node - table->first_node), moving = (size_t)entries->moving_count;
    if (row && entries->is_shared) return 1;
    if (!row || !entries->cell || entries->cell[row] != entries->cell[row - 1]) return 0;
    for (size_t k = row * moving; k < (row + 1) * moving; k++)
        if (entries->counts[k] != entries->counts[k - moving]) return 0;
    return 1;
}

/* Bind data to a graph that has its program and its arena. It does not return if either is at fault. */
void b2c_build_graph(b2c_graph *graph, b2c_state *state, const b2c_array *data, int count);

/* ---- Its stages, in order ---- */

void b2c_list_rows(b2c_graph *graph, b2c_state *state, const b2c_array *data, int count);    /* list.c */
void b2c_compute_constants(b2c_graph *graph, b2c_state *state);                              /* constants.c */
void b2c_check_reads(const b2c_graph *graph);                                                /* checks.c */
void b2c_assign_roles(b2c_graph *graph, b2c_state *state, const b2c_array *data, int count); /* roles.c */
void b2c_fix_bounds(b2c_graph *graph, b2c_state *state);                                     /* checks.c */
void b2c_check_random_indices(b2c_graph *graph, b2c_state *state);                           /* indices.c */
void b2c_note_unread_rows(b2c_graph *graph);                                                 /* storage.c */

/* For b2c_assign_roles: link each cell to its readers, then order the nodes. Returns -1, or a node on a logical cycle. */
void b2c_link_cells(b2c_graph *graph); /* links.c */
int b2c_order_nodes(b2c_graph *graph); /* order.c */
int b2c_merge_common_subexpressions(
    b2c_graph *graph); /* subexpressions.c; returns whether any row now reads other cells */

/* Also for b2c_assign_roles, before it: links to every term of sums over long, growing ranges would be too many. */
int b2c_unroll_long_ranges(b2c_graph *graph); /* unrolling.c */

/* Also for b2c_assign_roles, once the nodes have an order. Each returns whether the roles must be found again. */
int b2c_propagate_zeros(b2c_graph *graph, b2c_state *state); /* constants.c */
int b2c_unroll_reductions(b2c_graph *graph);                 /* unrolling.c */
void b2c_renumber_nodes(b2c_graph *graph);                   /* list.c; after tables have changed their rows */

/* Set the mark of each node that has a parent which is not known. */
void b2c_mark_children(const b2c_graph *graph, unsigned char *is_child);
void b2c_mark_observed_parents(b2c_graph *graph, int mark); /* add it to the role of each parent of an observation */

/* Point a state at the graph's own cells, with scratch space that fits its tables so far. */
void b2c_init_state(const b2c_graph *graph, b2c_arena *arena, b2c_state *state);

/* Run a kernel on one node's row. A density is then in state->term[0]. */
void b2c_run_node(const b2c_graph *graph, b2c_state *state, const b2c_kernel *kernel, int node);

/* The kernel that gives a logical or barren node its value. */
static inline const b2c_kernel *b2c_forward_kernel(const b2c_statement *statement) {
    return statement->kind == B2C_LOGICAL ? &statement->compute : &statement->draw;
}

/* Room for this many more random cells, which belong to no variable. Returns the first. No batch may exist yet. */
int b2c_add_cells(b2c_graph *graph, int count);

int b2c_find_variable(const b2c_graph *graph, const char *name, size_t length); /* -1 if there is none */

/* The sizes of `given` when it is seen with this rank, by adding or dropping sizes of 1. Returns 0 if it cannot be. */
int b2c_fit_shape(const b2c_array *given, int rank, int64_t *shape);
int64_t b2c_array_size(const b2c_array *given);

#endif
