/* Variable elimination, as a decision diagram (Bryant 1986; Dechter and Mateescu 2007).
 *
 * The members get their values in turn. A state is the values so far that some later row still reads, and impossible
 * states are dropped as they are met. Gates are then made from the last member back, and equal ones are shared. So
 * histories with the same future merge, even under a product over the whole past, and so do the ends of different
 * animals' histories. */
#include "target/marginal/b2c_compiler.h"

enum { DEAD_END = -2 };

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
    b2c_ints gate_of;     /* by state */
    b2c_ints live, next_live;
    B2C_LIST(branch) branches;
    b2c_words words, key;
    b2c_probe probes[B2C_MOST_INPUTS];
    b2c_doubles parameters; /* of a closed form */
} trellis;

static b2c_member *member_at(const trellis *t, int level) {
    return &t->compiler->members.at[t->sequence->members.at[level]];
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

static void expand(trellis *t, int level) {
    b2c_member *member = member_at(t, level);
    const int input_count = member->type->prepare ? prepare_closed_form(t, member) : 0;
    const int end = B2C_PUSH(t->arena, t->first_state) = b2c_key_count(&t->states);
    for (int state = t->first_state.at[level]; state < end; state++) {
        for (int k = 0; k < t->live.count; k++)
            b2c_put_at(t->compiler, t->live.at[k], (int)b2c_key(&t->states, state)[k + 1]);
        int first_word = t->words.count, is_possible = input_count > 0;
        for (int k = 0; k < input_count; k++)
            is_possible &= add_input(t, level, t->probes[k]) || t->probes[k].value != t->probes->value;
        if (is_possible) add_branch(t, level, state, first_word);
        for (double value = member->low; !input_count && value <= member->high; value++) {
            first_word = t->words.count;
            if (add_input(t, level, (b2c_probe){value, 1, 1}))
                add_branch(t, level, state, first_word);
            else
                t->words.count = first_word;
        }
    }
}

/* The gate of the state that these branches leave, or DEAD_END. */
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
        for (; gate_of[each->to] != DEAD_END && input != last; t->key.at[1]++) {
            input[1] = (uint64_t)(int64_t)gate_of[each->to];
            for (const uint64_t *stop = input + B2C_INPUT_HEADER + input[3]; input != stop;)
                B2C_PUSH(t->arena, t->key) = *input++;
        }
    }
    return t->key.at[1] ? b2c_intern(&t->compiler->gates, t->key.at, t->key.count) : DEAD_END;
}

/* Where all states have one future, what went before is independent of it, and that gate becomes a root. */
static int make_gates(trellis *t, b2c_marginal_cell *cells) {
    t->gate_of.count = 0;
    while (t->gate_of.count < b2c_key_count(&t->states)) B2C_PUSH(t->arena, t->gate_of) = DEAD_END;
    int *gate_of = t->gate_of.at;
    const branch *end = t->branches.at + t->branches.count;
    gate_of[b2c_key_count(&t->states) - 1] = B2C_NO_FORK;
    for (int level = t->sequence->members.count - 1; level >= 0; level--) {
        b2c_member *member = member_at(t, level);
        int only = DEAD_END, is_root = 1;
        if (member->type->prepare) prepare_closed_form(t, member);
        for (const branch *first; end != t->branches.at && end[-1].from >= t->first_state.at[level]; end = first) {
            for (first = end - 1; first != t->branches.at && first[-1].from == first->from;) first--;
            const int gate = gate_of[first->from] = make_gate(t, member, first, end, gate_of);
            if (gate != DEAD_END) is_root &= only == DEAD_END || only == gate, only = gate;
        }
        if (only == DEAD_END) return 0;
        cells[level] = (b2c_marginal_cell){member->cell, is_root ? only : B2C_NO_FORK, member->limit};
        for (int state = t->first_state.at[level]; is_root && state < t->first_state.at[level + 1]; state++)
            if (gate_of[state] != DEAD_END) gate_of[state] = B2C_NO_FORK;
    }
    return 1;
}

static int build(trellis *t) {
    b2c_compiler *compiler = t->compiler;
    const int levels = t->sequence->members.count;
    find_last_readers(t);
    B2C_PUSH(t->arena, t->first_state) = b2c_intern(&t->states, &(uint64_t){0}, 1);
    for (int level = 0; level < levels; level++) {
        const b2c_member *member = member_at(t, level);
        const double values = member->type->prepare ? 1 : member->high - member->low + 1;
        const int states = b2c_key_count(&t->states) - t->first_state.at[level];
        if (!states ||
            t->branches.count + states * values > (double)B2C_BRANCHES_PER_CELL * fmin(levels, 4 * level + 4))
            return 0;
        list_next_live(t, level);
        expand(t, level);
        const b2c_ints spare = t->live;
        t->live = t->next_live, t->next_live = spare;
    }
    if (b2c_key_count(&t->states) == t->first_state.at[levels]) return 0;
    for (int level = 0; level < levels; level++) B2C_PUSH(compiler->scratch, compiler->cells) = (b2c_marginal_cell){0};
    const int is_possible = make_gates(t, compiler->cells.at + compiler->cells.count - levels);
    if (!is_possible) compiler->cells.count -= levels;
    return is_possible;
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
