/* The Markov blanket of some cells: the logical nodes to recompute, and the terms of their full conditional. */
#ifndef B2C_BLANKET_H
#define B2C_BLANKET_H

#include "bind/b2c_graph.h"

enum {
    B2C_INDIRECT = -1
}; /* in place of a column: the row sees the cells through several, or through a logical node */

typedef struct {
    const b2c_graph *graph;
    b2c_arena *arena;
    b2c_ints stored;     /* logical nodes that pass likelihood back */
    b2c_ints beyond_cut; /* logical nodes that do not */
    b2c_ints factors;
    b2c_ints silent; /* stochastic nodes that depend on the cells, but add no term: mutual parents, and I() bounds */
    int *column;     /* by node: the one column through which a factor sees the cells */
    int common_flags, any_flags; /* of the references that were followed */
    int is_cut;                  /* something depends on the cells without informing them */
    int *seen, *followed, visit; /* the last visit to each node, and to each set of readers */
    b2c_ints stack, ancestors;
} b2c_blanket;

b2c_blanket b2c_new_blanket(const b2c_graph *graph, b2c_arena *arena);
void b2c_find_blanket(b2c_blanket *blanket, const int *cells, int count);

/* The nearest unknown cells above these nodes, through logical nodes and references with these flags, into
 * blanket->ancestors. */
void b2c_find_ancestors(b2c_blanket *blanket, const int *nodes, int count, int flags);

int b2c_is_top_level(const b2c_graph *graph, int node); /* whether it depends on no unknown */

#endif
