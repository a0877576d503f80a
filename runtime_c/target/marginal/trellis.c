/* Variable elimination, as a decision diagram (Bryant 1986; Dechter and Mateescu 2007).
 *
 * The members get their values in turn. A state is the values so far that some later row still reads, and impossible
 * states are dropped as they are met. Gates are then made from the last member back, and equal ones are shared. So
 * histories with the same future merge, even under a product over the whole past, and so do the ends of different
 * animals' histories. */
#include "target/marginal/b2c_compiler.h"

typedef struct {
    int from, to;               /* states */
    int first_word, word_count; /* its inputs, as in a gate's key */
} branch;

typedef struct b2c_trellis {
    b2c_compiler *compiler;
    const b2c_sequence *sequence;
    b2c_arena *arena;
    int *last_read;       /* by cell that depends on the members: the last level that reads it */
    b2c_key_table states; /* a level, and the address of each live cell */
    b2c_ints first_state; /* by level */
    b2c_ints roots;       /* the same */
    b2c_ints gate_of;     /* by state */
    b2c_ints live, next_live, splits;
    B2C_LIST(branch) branches;
    b2c_words words, key;
    b2c_probe probes[B2C_MOST_INPUTS];
    b2c_doubles parameters; /* of a closed form */
} trellis;

static b2c_member *member_at(const trellis *t, int level) {
    return &t->compiler->members.at[t->sequence->members.at[level]];
}

/* Whether the level chooses a total, or follows one that does. */
static int is_first_term(const trellis *t, int level) {
    return member_at(t, level)->sum >= 0 && level + 1 < t->sequence->members.count &&
           member_at(t, level + 1)->sum == member_at(t, level)->sum;
}
static int is_second_term(const trellis *t, int level) { return level && is_first_term(t, level - 1); }

static int total_at(const trellis *t, int level) {
    return b2c_cells_of(t->compiler->graph, member_at(t, level)->sum, 0).start;
}

/* If either term is summed only so far, so is their total. */
static double limit_of_total(const trellis *t, int level) {
    const b2c_member *first = member_at(t, level), *second = member_at(t, level + 1);
    return fmin(first->limit + second->low, first->low + second->limit);
}

static double count_values(const trellis *t, int level) {
    const b2c_member *member = member_at(t, level);
    if (member->type->prepare || is_second_term(t, level)) return 1;
    if (!is_first_term(t, level)) return member->high - member->low + 1;
    const b2c_member *second = member_at(t, level + 1);
    return fmin(member->high + second->high, limit_of_total(t, level)) - member->low - second->low + 1;
}

static void find_last_readers(const trellis *t) {
    const b2c_sequence *sequence = t->sequence;
    const b2c_graph *graph = t->compiler->graph;
    for (int level = 0; level < sequence->members.count; level++)
        for (int n = sequence->first_node.at[level]; n < sequence->first_node.at[level + 1]; n++)
            for (int column = 0; column < b2c_statement_of(graph, sequence->nodes.at[n])->column_count; column++) {
                const b2c_cells cells = b2c_cells_of(graph, sequence->nodes.at[n], column);
                if (column && !(b2c_marks_read(t->compiler, sequence->nodes.at[n], column) & B2C_DEPENDS)) continue;
                for (int k = 0; k < cells.count; k++) t->last_read[b2c_cell_at(&cells, k)] = level;
            }
}

static void list_next_live(trellis *t, int level) {
    const b2c_sequence *sequence = t->sequence;
    const b2c_graph *graph = t->compiler->graph;
    b2c_ints *cells = &t->next_live;
    int kept = cells->count = 0;
    for (int k = 0; k < t->live.count; k++) B2C_PUSH(t->arena, *cells) = t->live.at[k];
    B2C_PUSH(t->arena, *cells) = member_at(t, level)->cell;
    for (int n = sequence->first_node.at[level]; n < sequence->first_node.at[level + 1]; n++)
        if (graph->role[sequence->nodes.at[n]] & B2C_IS_COMPUTED)
            b2c_push_targets(graph, t->arena, &(b2c_ints){sequence->nodes.at + n, 1, 1}, cells);
    for (int k = 0; k < cells->count; k++)
        if (t->last_read[cells->at[k]] > level) cells->at[kept++] = cells->at[k];
    cells->count = kept;
}

/* Write one input: the level's rows, with its member at this value. Returns 0 if they are impossible. */
static int add_input(trellis *t, int level, b2c_probe probe) {
    b2c_compiler *compiler = t->compiler;
    const b2c_sequence *sequence = t->sequence;
    const int cell = member_at(t, level)->cell, prior = b2c_prior_of(compiler->graph, cell), header = t->words.count;
    double constant = 0;
    b2c_put_at(compiler, cell, b2c_address_of_constant(compiler, probe.value));
    for (int k = 0; k < B2C_INPUT_HEADER; k++) B2C_PUSH(t->arena, t->words) = 0;
    for (int n = sequence->first_node.at[level]; n < sequence->first_node.at[level + 1] && constant > -INFINITY; n++) {
        const int node = sequence->nodes.at[n];
        if (compiler->graph->role[node] & B2C_IS_COMPUTED) {
            b2c_run_logical(compiler, node);
        } else if (node == prior ? probe.has_prior : probe.has_children) {
            const int variant = b2c_variant_of(compiler, node);
            if (isnan(compiler->variants.at[variant].constant))
                B2C_PUSH(t->arena, t->words) = (uint64_t)variant;
            else
                constant += compiler->variants.at[variant].constant;
        }
    }
    if (constant == -INFINITY) t->words.count = header + B2C_INPUT_HEADER;
    t->words.at[header] = b2c_to_bits(probe.value);
    t->words.at[header + 1] = b2c_pack_gates(B2C_NO_FORK, B2C_NO_FORK);
    t->words.at[header + 2] = b2c_to_bits(constant);
    t->words.at[header + 3] = (uint64_t)(t->words.count - header - B2C_INPUT_HEADER);
    return constant > -INFINITY;
}

static void add_branch(trellis *t, int level, int from, int first_word) {
    t->key.count = 0;
    B2C_PUSH(t->arena, t->key) = (uint64_t)level + 1;
    for (int k = 0; k < t->next_live.count; k++)
        B2C_PUSH(t->arena, t->key) = (uint64_t)t->compiler->address_of[t->next_live.at[k]];
    const int to = b2c_intern(&t->states, t->key.at, t->key.count);
    B2C_PUSH(t->arena, t->branches) = (branch){from, to, first_word, t->words.count - first_word};
}

static int prepare_closed_form(trellis *t, b2c_member *member) {
    b2c_blanket *blanket = &t->compiler->planner->blanket;
    b2c_find_blanket(blanket, &member->cell, 1);
    t->parameters.count = 0;
    const int count = member->type->prepare(blanket, member->cell, t->probes, &t->parameters);
    member->limit = t->probes->value + member->type->reach;
    return count;
}

static int branch_on_total(trellis *t, int level, int state) {
    const b2c_member *first = member_at(t, level), *second = member_at(t, level + 1);
    const int count = (int)count_values(t, level);
    while (t->splits.count < count) B2C_PUSH(t->arena, t->splits) = 0;
    if (!b2c_find_splits(t->compiler, first, second, count, t->splits.at)) return 0;
    for (int k = 0; k < count; k++) {
        const double total = first->low + second->low + k;
        const uint64_t header[B2C_INPUT_HEADER] = {b2c_to_bits(total), b2c_pack_gates(B2C_NO_FORK, t->splits.at[k])};
        if (t->splits.at[k] == B2C_DEAD_END) continue;
        b2c_put_at(t->compiler, total_at(t, level), b2c_address_of_constant(t->compiler, total));
        for (int word = 0; word < B2C_INPUT_HEADER; word++) B2C_PUSH(t->arena, t->words) = header[word];
        add_branch(t, level, state, t->words.count - B2C_INPUT_HEADER);
    }
    t->compiler->effort += 3 * count;
    return 1;
}

static void branch_on_values(trellis *t, int level, int state, double low, double high) {
    for (double value = low; value <= high; value++) {
        const int first_word = t->words.count;
        if (add_input(t, level, (b2c_probe){value, 1, 1}))
            add_branch(t, level, state, first_word);
        else
            t->words.count = first_word;
    }
}

static int expand(trellis *t, int level) {
    b2c_member *member = member_at(t, level);
    const int input_count = member->type->prepare ? prepare_closed_form(t, member) : 0;
    const int end = B2C_PUSH(t->arena, t->first_state) = b2c_key_count(&t->states);
    for (int state = t->first_state.at[level]; state < end; state++) {
        for (int k = 0; k < t->live.count; k++)
            b2c_put_at(t->compiler, t->live.at[k], (int)b2c_key(&t->states, state)[k + 1]);
        if (is_first_term(t, level)) {
            if (!branch_on_total(t, level, state)) return 0;
        } else if (is_second_term(t, level)) {
            const double total = t->compiler->trial[0].value[total_at(t, level)];
            branch_on_values(t, level, state, total, total);
        } else if (!input_count) {
            branch_on_values(t, level, state, member->low, member->high);
        } else {
            int first_word = t->words.count, is_possible = 1;
            for (int k = 0; k < input_count; k++)
                is_possible &= add_input(t, level, t->probes[k]) || t->probes[k].value != t->probes->value;
            if (is_possible) add_branch(t, level, state, first_word);
        }
    }
    return 1;
}

/* The gate of the state that these branches leave, or B2C_DEAD_END. */
static int make_gate(trellis *t, const b2c_member *member, const branch *first, const branch *end, const int *gate_of) {
    const int parameter_count = member->type->prepare ? t->parameters.count : 0;
    uint64_t type = 0;
    while (b2c_gate_types[type] != member->type) type++;
    t->key.count = 0;
    B2C_PUSH(t->arena, t->key) = type;
    B2C_PUSH(t->arena, t->key) = 0;
    B2C_PUSH(t->arena, t->key) = (uint64_t)parameter_count;
    for (int k = 0; k < parameter_count; k++) B2C_PUSH(t->arena, t->key) = b2c_to_bits(t->parameters.at[k]);
    for (const branch *each = first; each != end; each++) {
        uint64_t *input = t->words.at + each->first_word, *const last = input + each->word_count;
        for (; gate_of[each->to] != B2C_DEAD_END && input != last; t->key.at[1]++) {
            input[1] = b2c_pack_gates(gate_of[each->to], b2c_side_gate(input));
            for (const uint64_t *stop = input + B2C_INPUT_HEADER + input[3]; input != stop;)
                B2C_PUSH(t->arena, t->key) = *input++;
        }
    }
    return t->key.at[1] ? b2c_intern(&t->compiler->gates, t->key.at, t->key.count) : B2C_DEAD_END;
}

/* Where all states have one future, what went before is independent of it, and that gate becomes a root. */
static int make_gates(trellis *t, int *roots) {
    t->gate_of.count = 0;
    while (t->gate_of.count < b2c_key_count(&t->states)) B2C_PUSH(t->arena, t->gate_of) = B2C_DEAD_END;
    int *gate_of = t->gate_of.at;
    const branch *end = t->branches.at + t->branches.count;
    gate_of[b2c_key_count(&t->states) - 1] = B2C_NO_FORK;
    for (int level = t->sequence->members.count - 1; level >= 0; level--) {
        b2c_member *member = member_at(t, level);
        int only = B2C_DEAD_END, is_root = 1;
        if (member->type->prepare) prepare_closed_form(t, member);
        for (const branch *first; end != t->branches.at && end[-1].from >= t->first_state.at[level]; end = first) {
            for (first = end - 1; first != t->branches.at && first[-1].from == first->from;) first--;
            const int gate = gate_of[first->from] = make_gate(t, member, first, end, gate_of);
            if (gate != B2C_DEAD_END) is_root &= only == B2C_DEAD_END || only == gate, only = gate;
        }
        if (only == B2C_DEAD_END) return 0;
        roots[level] = is_root ? only : B2C_NO_FORK;
        for (int state = t->first_state.at[level]; is_root && state < t->first_state.at[level + 1]; state++)
            if (gate_of[state] != B2C_DEAD_END) gate_of[state] = B2C_NO_FORK;
    }
    return 1;
}

static void add_cell(const trellis *t, int cell, int root, double limit) {
    B2C_PUSH(t->compiler->scratch, t->compiler->cells) = (b2c_marginal_cell){cell, root, limit};
}

/* In the order in which a draw meets them. */
static void add_cells(const trellis *t, const int *roots) {
    for (int level = 0; level < t->sequence->members.count; level++) {
        const b2c_member *member = member_at(t, level);
        if (is_first_term(t, level)) {
            add_cell(t, total_at(t, level), roots[level], limit_of_total(t, level));
            add_cell(t, member->cell, B2C_NO_FORK, INFINITY);
            add_cell(t, member_at(t, level + 1)->cell, B2C_NO_FORK, INFINITY);
        } else if (is_second_term(t, level)) {
            add_cell(t, total_at(t, level), roots[level], INFINITY);
        } else {
            add_cell(t, member->cell, roots[level], member->limit);
        }
    }
}

static int build(trellis *t) {
    const int levels = t->sequence->members.count;
    find_last_readers(t);
    B2C_PUSH(t->arena, t->first_state) = b2c_intern(&t->states, &(uint64_t){0}, 1);
    for (int level = 0; level < levels; level++) {
        const b2c_member *member = member_at(t, level);
        const int is_count = isfinite(member->limit) && !member->type->prepare;
        const double most = (is_count ? B2C_BRANCHES_PER_COUNT : B2C_BRANCHES_PER_CELL) * fmin(levels, 4 * level + 4);
        const int states = b2c_key_count(&t->states) - t->first_state.at[level];
        if (!states || t->branches.count + states * count_values(t, level) > most) return 0;
        list_next_live(t, level);
        if (!expand(t, level)) return 0;
        const b2c_ints spare = t->live;
        t->live = t->next_live, t->next_live = spare;
    }
    if (b2c_key_count(&t->states) == t->first_state.at[levels]) return 0;
    while (t->roots.count < levels) B2C_PUSH(t->arena, t->roots) = 0;
    if (!make_gates(t, t->roots.at)) return 0;
    add_cells(t, t->roots.at);
    return 1;
}

int b2c_build_trellis(b2c_compiler *compiler, const b2c_sequence *sequence) {
    trellis *t = compiler->trellis;
    if (!t) {
        t = compiler->trellis = B2C_NEW(compiler->scratch, trellis, 1);
        t->compiler = compiler;
        t->last_read = B2C_NEW(compiler->scratch, int, compiler->graph->space[B2C_RANDOM].size);
        t->arena = t->states.table.arena = compiler->scratch;
    }
    t->sequence = sequence;
    t->first_state.count = t->live.count = t->branches.count = t->words.count = 0;
    b2c_clear_keys(&t->states);
    return build(t);
}
