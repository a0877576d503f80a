/* A count that is the sum of two others, such as survivors and recruits.
 *
 * In the trellis each state would lead to every pair of values. But the rest of the model sees only the total, so a
 * branch takes that, and a gate at its side sums over the ways to split it. Those gates are shared by all the steps
 * that have the same priors, as a transition matrix is (Dail and Madsen 2011). */
#include "target/marginal/b2c_compiler.h"

enum { FEW_VALUES = 6, NO_SUM = -3 };

/* The one node besides its own prior that reads a cell, or -1. */
static int only_reader(const b2c_graph *graph, int cell) {
    int only = -1;
    for (int e = graph->first_edge[cell]; e < graph->first_edge[cell + 1]; e++) {
        const b2c_readers readers = b2c_readers_at(graph, e);
        for (int node = readers.node; node < readers.node + readers.count; node++) {
            if (node == b2c_prior_of(graph, cell) || !(graph->role[node] & B2C_IS_NEEDED)) continue;
            if (only >= 0 && only != node) return -1;
            only = node;
        }
    }
    return only;
}

/* One trial, so that a difference or a product is still summed over pair by pair. Each split is checked as it is built. */
static int seems_to_add(b2c_compiler *compiler, int node, const b2c_member *first, const b2c_member *second) {
    b2c_put_at(compiler, first->cell, b2c_address_of_constant(compiler, first->high));
    b2c_put_at(compiler, second->cell, b2c_address_of_constant(compiler, second->high));
    b2c_run_logical(compiler, node);
    return compiler->trial[0].value[b2c_cells_of(compiler->graph, node, 0).start] == first->high + second->high;
}

int b2c_sum_of(b2c_compiler *compiler, const b2c_member *first, const b2c_member *second) {
    const b2c_graph *graph = compiler->graph;
    if (first->type != &b2c_choice_gate || second->type != &b2c_choice_gate ||
        fmin(first->high - first->low, second->high - second->low) < FEW_VALUES)
        return -1;
    const int node = only_reader(graph, first->cell);
    if (node < 0 || node != only_reader(graph, second->cell) || !(graph->role[node] & B2C_IS_COMPUTED)) return -1;
    for (int column = 0; column < b2c_statement_of(graph, node)->column_count; column++) {
        const b2c_cells cells = b2c_cells_of(graph, node, column);
        const int is_term =
            b2c_is_random(graph, cells.reference) && (cells.start == first->cell || cells.start == second->cell);
        if (cells.reference->moving || (column && cells.reference->flags & B2C_LIVE && !is_term)) return -1;
    }
    return seems_to_add(compiler, node, first, second) ? node : -1;
}

static int prior_at(b2c_compiler *compiler, const b2c_member *member, double value) {
    b2c_put_at(compiler, member->cell, b2c_address_of_constant(compiler, value));
    return b2c_variant_of(compiler, b2c_prior_of(compiler->graph, member->cell));
}

/* Add an input to a choice's key, with one prior for its term. */
static void add_input(b2c_compiler *compiler, b2c_words *key, double value, int variant, int next) {
    const double constant = compiler->variants.at[variant].constant;
    const uint64_t words[] = {b2c_to_bits(value), b2c_pack_gates(next, B2C_NO_FORK),
                              b2c_to_bits(isnan(constant) ? 0 : constant), isnan(constant) != 0, (uint64_t)variant};
    while (key->count < B2C_GATE_HEADER) B2C_PUSH(compiler->scratch, *key) = 0;
    for (int k = 0; k < B2C_INPUT_HEADER + (isnan(constant) != 0); k++) B2C_PUSH(compiler->scratch, *key) = words[k];
    key->at[1]++;
}

static int build_split(b2c_compiler *compiler, const b2c_member *first, const b2c_member *second, double total,
                       b2c_words *keys) {
    const int sum = b2c_cells_of(compiler->graph, first->sum, 0).start;
    keys[0].count = 0;
    for (double a = fmax(first->low, total - second->high); a <= fmin(first->high, total - second->low); a++) {
        const int of_first = prior_at(compiler, first, a);
        if (compiler->variants.at[of_first].constant == -INFINITY) continue;
        const int of_second = prior_at(compiler, second, total - a);
        if (compiler->variants.at[of_second].constant == -INFINITY) continue;
        b2c_run_logical(compiler, first->sum);
        if (compiler->trial[0].value[sum] != total) return NO_SUM;
        keys[1].count = 0;
        add_input(compiler, &keys[1], total - a, of_second, B2C_NO_FORK);
        add_input(compiler, &keys[0], a, of_first, b2c_intern(&compiler->gates, keys[1].at, keys[1].count));
    }
    return keys[0].count ? b2c_intern(&compiler->gates, keys[0].at, keys[0].count) : B2C_DEAD_END;
}

/* The gates are remembered by the two priors at their least values, since that fixes them at every value. */
int b2c_find_splits(b2c_compiler *compiler, const b2c_member *first, const b2c_member *second, int count, int *gates) {
    const int of_first = prior_at(compiler, first, first->low), of_second = prior_at(compiler, second, second->low);
    const double least = first->low + second->low;
    b2c_words keys[2] = {{0}};
    int is_sum = 1;
    for (int k = 0; k < count && is_sum; k++) {
        const uint64_t key[] = {(uint64_t)of_first << 32 | (uint64_t)of_second,
                                (uint64_t)compiler->graph->statement_of.at[first->sum] << 32 | (uint64_t)k,
                                (uint64_t)fmin(k, first->high - first->low) << 32 |
                                    (uint64_t)fmin(k, second->high - second->low)};
        const int number = b2c_intern(&compiler->split_keys, key, sizeof key / sizeof *key);
        if (number == compiler->split_gates.count) {
            const int gate = build_split(compiler, first, second, least + k, keys);
            B2C_PUSH(compiler->scratch, compiler->split_gates) = gate;
        }
        is_sum = (gates[k] = compiler->split_gates.at[number]) != NO_SUM;
    }
    b2c_release(compiler->scratch, keys[0].at), b2c_release(compiler->scratch, keys[1].at);
    return is_sum;
}
