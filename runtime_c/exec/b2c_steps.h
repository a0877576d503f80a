/* Lists of kernel calls over chosen nodes, laid out once so that running them dispatches nothing per node. */
#ifndef B2C_STEPS_H
#define B2C_STEPS_H

#include "exec/b2c_sharing.h"

/* A node's row, made to refer to other cells: an address for each column. */
typedef struct {
    int node;
    const int *cell;
} b2c_variant;

/* What a kernel sees through a column that refers to this cell: the value if that is fixed, and otherwise the address. */
uint64_t b2c_column_identity(const b2c_graph *graph, int node, int column, int cell);

/* Targets ask for the same steps again, and to divide them is a pass over all their rows. */
struct b2c_last_division {
    const b2c_kernel *kernel;
    const b2c_division *division;
};

/* Rows of one statement, copied into chunks. */
typedef struct b2c_batch {
    int statement, count, chunk_count;
    int chunk_rows; /* B2C_CHUNK, or fewer if rows are so dear that threads should share even those */
    b2c_rows *chunks;
    b2c_rows *designs; /* NULL, or the same chunks as design.c reads them, with a count of 0 where it cannot */
    int *node;         /* that each row stands for; identical rows are merged, with a weight */
    double width;      /* the typical length of a row's longest slice */
    struct b2c_batch *next;
    uint64_t key;
    b2c_ints listed; /* the nodes that were asked for, in runs */
    int is_merged;
    struct b2c_last_division *last; /* NULL if it is one chunk */
} b2c_batch;

typedef struct {
    void (*run)(b2c_state *state, const b2c_rows *rows);
    const b2c_rows *rows;
    int statement, first_row;
    b2c_rows owners; /* for a term of a full conditional: one column, saying whose each row is */
    double work;
    const b2c_division *division; /* NULL, or of its batch's steps among threads */
    int planes;                   /* that they add to, as for b2c_share; or B2C_IN_TURN */
} b2c_step;

enum { B2C_IN_TURN = -1 }; /* the steps must follow one another, unless they are only asked for terms */

typedef struct {
    b2c_step *at;
    int count, capacity;
    double work;
} b2c_steps;

enum { B2C_BATCH_BUCKETS = 256 };

/* Batches are shared between all the steps that one builder makes. */
typedef struct {
    const b2c_graph *graph;
    b2c_arena *arena, *scratch;
    b2c_batch *batches[B2C_BATCH_BUCKETS];
    const double *ones; /* a full chunk's weights */
} b2c_builder;

const b2c_batch *b2c_batch_of(b2c_builder *builder, const int *nodes, int count, int merges);

/* They are merged if `row_of` is given, which receives the row that stands for each. */
const b2c_batch *b2c_batch_of_variants(b2c_builder *builder, const b2c_variant *variants, int count, int *row_of);

/* design.c: quicker forms of a batch of inner products, and of their kernels, or NULL if this one has none. */
void b2c_copy_designs(b2c_builder *builder, b2c_batch *batch);
const b2c_kernel *b2c_design_kernel(const b2c_statement *statement, const b2c_kernel *kernel);

/* The column of an inner product that is a slice of data, or of random cells; or 0. */
int b2c_slice_column(const b2c_graph *graph, const b2c_statement *statement, int is_random);

/* The work of a kernel for each row, if their longest slices are so long. */
double b2c_row_work(const b2c_statement *statement, const b2c_kernel *kernel, double width);

/* access.c: give the steps of a batch, which are all of one kernel, their division and planes. */
void b2c_divide_steps(b2c_builder *builder, const b2c_batch *batch, const b2c_kernel *kernel, b2c_step *steps);

/* One column of these addresses, as rows of any number. */
b2c_rows b2c_rows_of_cells(b2c_arena *arena, const int *cells, int count);

/* Does nothing if the kernel is absent. owner_of, if given, is indexed by node. */
void b2c_add_steps(b2c_builder *builder, b2c_steps *steps, const b2c_batch *batch, const b2c_kernel *kernel,
                   const int *owner_of);

/* The length of the stretch of nodes at the start that belong to one statement. */
int b2c_stretch(const b2c_graph *graph, const int *nodes, int count);

/* Add the kernel at this offset in b2c_statement for all these nodes, in any order. Sorts the nodes. */
void b2c_add_factors(b2c_builder *builder, b2c_steps *steps, b2c_ints *nodes, size_t kernel, int merges);
#define B2C_KERNEL(name) offsetof(b2c_statement, name)
static inline const b2c_kernel *b2c_kernel_at(const b2c_statement *statement, size_t offset) {
    return (const b2c_kernel *)(const void *)((const char *)statement + offset);
}

/* Sort nodes so that parents come first, and drop repeats. */
void b2c_put_in_order(const b2c_graph *graph, b2c_arena *arena, b2c_ints *nodes);

/* Compute or draw these nodes, parents first. `backward`, if given, receives their adjoint passes, children first; a
 * stochastic node is then placed from its standardised coordinate, not drawn. Sorts the nodes. */
void b2c_add_forward(b2c_builder *builder, b2c_steps *forward, b2c_steps *backward, b2c_ints *nodes);

/* The same where counts are relaxed, and `rounding` receives the forward steps that round them instead. */
void b2c_add_relaxed_forward(b2c_builder *builder, b2c_steps *forward, b2c_steps *backward, b2c_steps *rounding,
                             b2c_ints *nodes);

static inline const b2c_kernel *b2c_relaxed_gradient(const b2c_statement *statement) {
    return statement->relaxed_gradient.run ? &statement->relaxed_gradient : &statement->gradient;
}

void b2c_append_steps(b2c_builder *builder, b2c_steps *steps, const b2c_steps *more);
void b2c_reverse_steps(b2c_steps *steps);

/* ---- running.c. The steps of a large batch are shared among the state's threads, if the list has them all ---- */

const b2c_step *b2c_run_batch(const b2c_step *step, const b2c_step *end, b2c_state *state); /* returns the next */

static inline void b2c_run_steps(const b2c_steps *steps, b2c_state *state) {
    for (const b2c_step *step = steps->at, *end = step + steps->count; step != end;) {
        if (step->division)
            step = b2c_run_batch(step, end, state);
        else
            step->run(state, step->rows), step++;
    }
}

/* The weighted sum of the terms that these steps give. */
double b2c_sum_terms(const b2c_steps *steps, b2c_state *state);

/* Add each weighted term to its owner's total. */
void b2c_add_terms_by_owner(const b2c_steps *steps, b2c_state *state, double *total);

/* Leave each step's terms in `terms`, from its first row on; and run each with its weights from there instead. */
void b2c_store_terms(const b2c_steps *steps, b2c_state *state, double *terms);
void b2c_run_weighted(const b2c_steps *steps, b2c_state *state, const double *weights);

/* ---- Stretches of a plane that must be zeroed before sums are made in it ---- */

b2c_stretches b2c_stretches_of(b2c_builder *builder, b2c_ints *cells);
void b2c_clear(double *plane, const b2c_stretches *stretches);
void b2c_push_targets(const b2c_graph *graph, b2c_arena *arena, const b2c_ints *nodes, b2c_ints *cells);

#endif
