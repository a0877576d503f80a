/* Building the circuit: members.c chooses the cells, order.c puts each connected set of them in a row, trellis.c lists
 * the states that each row can pass through, with terms from variants.c and sums.c, and layout.c lays the gates out in
 * layers. */
#ifndef B2C_COMPILER_H
#define B2C_COMPILER_H

#include "support/b2c_hash.h"
#include "target/marginal/b2c_marginal.h"

enum {
    B2C_BRANCHES_PER_CELL = 1024,  /* the most that a connected set may have, on average */
    B2C_BRANCHES_PER_COUNT = 4096, /* the same for a count with no upper bound, which the sweep moves so slowly */
    B2C_TRIAL_POINTS = 3 /* values of the other unknowns, at which a term must be impossible to be ruled out */
};

/* What is known of a random cell. */
enum {
    B2C_DEPENDS = 1, /* it is a member, or is computed from one */
    B2C_VARIES = 2,  /* it depends on an unknown that is no member */
    B2C_JUMPS = 4,   /* and not smoothly */
    B2C_BARRED = 8   /* a row reads it where no other address can be put in its place */
};

/* A cell to marginalise. */
typedef struct {
    b2c_site *site;
    const b2c_gate_type *type; /* NULL once it is ruled out */
    int cell, level;           /* its place in the row of its connected set, or -1 */
    double low, high, limit;
    int first_node, node_count; /* its blanket, in the compiler's `blankets` */
    int sum;                    /* the logical node that adds it to the next member or to the last; or -1 */
} b2c_member;

static inline void b2c_rule_out(b2c_member *member, const char *reason) {
    member->type = NULL;
    if (member->site->kind.is_discrete) member->site->not_marginalised_since = reason;
}

/* A cell that the circuit adds to the model: a constant, or a logical node for one state of the members. */
typedef struct {
    double value[B2C_TRIAL_POINTS];
    int variant; /* -1 for a constant */
} b2c_added_cell;

/* A row for one state of the members. */
typedef struct {
    int node, first_address; /* in the compiler's `addresses` */
    double constant;         /* its term, or NaN if that can change */
} b2c_row_variant;

typedef struct {
    b2c_planner *planner;
    const b2c_graph *graph;
    b2c_arena *scratch;
    B2C_LIST(b2c_member) members;
    b2c_ints blankets;
    b2c_ints nodes;                   /* all in the members' blankets, parents first */
    unsigned char *marks;             /* by cell */
    struct b2c_last_read *last_reads; /* by statement and column */

    /* variants.c */
    b2c_state trial[B2C_TRIAL_POINTS];
    int *address_of; /* by cell that depends on members: its address in the present state */
    b2c_key_table constant_keys, variant_keys;
    b2c_ints constant_addresses, addresses;
    B2C_LIST(b2c_added_cell) added;
    B2C_LIST(b2c_row_variant) variants;
    b2c_words key;
    double effort; /* rows visited */

    /* trellis.c. A gate's key is its type and its counts of inputs and of parameters; then the parameters; then for
     * each input its branch's value, its next gate and side gate, its constant, and a count and a list of variants. */
    b2c_key_table gates;
    b2c_key_table split_keys; /* sums.c */
    b2c_ints split_gates;
    struct b2c_trellis *trellis;
    B2C_LIST(b2c_marginal_cell) cells; /* their roots are gates */
} b2c_compiler;

enum { B2C_GATE_HEADER = 3, B2C_INPUT_HEADER = 4 };
enum { B2C_DEAD_END = -2 };                         /* in place of a gate */
extern const b2c_gate_type *const b2c_gate_types[]; /* the first is the choice */

static inline uint64_t b2c_pack_gates(int next, int side) { return (uint64_t)(uint32_t)side << 32 | (uint32_t)next; }
static inline int b2c_next_gate(const uint64_t *input) { return (int32_t)(uint32_t)input[1]; }
static inline int b2c_side_gate(const uint64_t *input) { return (int32_t)(uint32_t)(input[1] >> 32); }

void b2c_choose_members(b2c_compiler *compiler);

/* The marks of all the cells that a node reads through a column. */
int b2c_marks_read(const b2c_compiler *compiler, int node, int column);

/* A connected set of members in a row, each with the nodes that can be run once it has a value. */
typedef struct {
    b2c_ints members, nodes, first_node;
} b2c_sequence;

void b2c_open_trial_points(b2c_compiler *compiler);
int b2c_address_of_constant(b2c_compiler *compiler, double value);
void b2c_put_at(b2c_compiler *compiler, int cell, int address); /* in the present state */

/* Give a logical node's cells their addresses in the present state. */
void b2c_run_logical(b2c_compiler *compiler, int node);
int b2c_variant_of(b2c_compiler *compiler, int node);

/* sums.c. The logical node that adds two members, if nothing else reads either and they have many values; or -1. */
int b2c_sum_of(b2c_compiler *compiler, const b2c_member *first, const b2c_member *second);

/* For each total from the least on, the gate that sums over the ways to split it between the two in the present state, or
 * B2C_DEAD_END. Returns 0 if the node turns out not to add them. */
int b2c_find_splits(b2c_compiler *compiler, const b2c_member *first, const b2c_member *second, int count, int *gates);

/* Add the gates of a sequence, and its cells. Returns 0, having added no cell, if it has too many states or none. */
int b2c_build_trellis(b2c_compiler *compiler, const b2c_sequence *sequence);

b2c_marginal_plan *b2c_lay_out_circuit(b2c_compiler *compiler);

#endif
