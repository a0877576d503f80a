/* Lay the circuit out for vector loops: its terms by statement, and its gates by height and shape. */
#include <stdlib.h>
#include <string.h>

#include "target/marginal/b2c_compiler.h"

enum { SORT_KEYS = 6 };

typedef struct {
    int key[SORT_KEYS]; /* the last is the item itself */
} entry;

typedef B2C_LIST(entry) entries;

typedef struct {
    const b2c_gate_type *type;
    int input_count, parameter_count;
    const uint64_t *parameters, *inputs;
    double constant; /* its output, or NaN if that can change */
    double roots;    /* how many times it is one */
    int is_used, is_evaluated, height, addends, value;
} gate;

typedef struct {
    b2c_compiler *compiler;
    b2c_builder *builder;
    b2c_marginal_plan *plan;
    gate *gates;
    int *value_of; /* by variant: its place among the values */
    int first_added;
} layout;

static const uint64_t *next_input(const uint64_t *input) { return input + B2C_INPUT_HEADER + input[3]; }

/* An input adds the outputs of its next gate and its side gate, where it has them. */
enum { NEXT, SIDE, CHILDREN };
static gate *child_of(const layout *l, const uint64_t *input, int which) {
    const int number = which == NEXT ? b2c_next_gate(input) : b2c_side_gate(input);
    return number < 0 ? NULL : &l->gates[number];
}

static int by_keys(const void *first, const void *second) {
    const entry *a = first, *b = second;
    for (int k = 0; k < SORT_KEYS; k++)
        if (a->key[k] != b->key[k]) return a->key[k] < b->key[k] ? -1 : 1;
    return 0;
}

/* The number of entries from this one on that share so many keys with it. */
static int run_of(const entries *list, int first, int keys, int most) {
    int count = 1;
    while (count < most && first + count < list->count &&
           !memcmp(list->at[first].key, list->at[first + count].key, (size_t)keys * sizeof(int)))
        count++;
    return count;
}

static void sort(entries *list) {
    if (list->count) qsort(list->at, (size_t)list->count, sizeof(entry), by_keys);
}

/* A gate's children have lower numbers than it. */
static void read_gates(layout *l) {
    const b2c_compiler *compiler = l->compiler;
    const int count = b2c_key_count(&compiler->gates);
    l->gates = B2C_NEW(compiler->scratch, gate, count);
    for (int number = 0; number < count; number++) {
        const uint64_t *key = b2c_key(&compiler->gates, number), *parameters = key + B2C_GATE_HEADER;
        gate *g = &l->gates[number];
        *g = (gate){
            b2c_gate_types[key[0]], (int)key[1], (int)key[2], parameters, parameters + key[2], NAN, 0, 0, 0, 0, 0, 0};
        const uint64_t *input = g->inputs;
        for (int k = 0; k < g->input_count; k++, input = next_input(input)) {
            double constant = b2c_from_bits(input[2]);
            g->addends += (int)input[3];
            for (int which = 0; which < CHILDREN; which++) {
                const gate *child = child_of(l, input, which);
                if (!child) continue;
                constant += child->constant;
                g->addends += isnan(child->constant) != 0;
                if (isnan(child->constant) && child->height >= g->height) g->height = child->height + 1;
            }
            if (g->input_count == 1 && !g->addends) g->constant = constant;
        }
    }
    for (int k = 0; k < compiler->cells.count; k++)
        if (compiler->cells.at[k].root != B2C_NO_FORK) l->gates[compiler->cells.at[k].root].roots++;
    for (gate *g = l->gates + count; g != l->gates;) {
        const uint64_t *input = (--g)->inputs;
        const int is_pinned =
            !g->is_used && g->input_count == 1 && !child_of(l, input, NEXT) && !child_of(l, input, SIDE);
        g->is_used |= g->roots > 0;
        g->is_evaluated = g->is_used && !is_pinned && isnan(g->constant);
        for (int k = 0; g->is_used && k < g->input_count; k++, input = next_input(input))
            for (int which = 0; which < CHILDREN; which++)
                if (child_of(l, input, which)) child_of(l, input, which)->is_used = 1;
    }
}

static entry entry_of(const layout *l, int variant, int depth) {
    const int statement = l->compiler->graph->statement_of.at[l->compiler->variants.at[variant].node];
    return (entry){{depth, statement, 0, 0, 0, variant}};
}

static const b2c_batch *batch_of(const layout *l, const entry *first, int count, int *row_of) {
    const b2c_compiler *compiler = l->compiler;
    b2c_variant *variants = B2C_NEW(compiler->scratch, b2c_variant, count);
    for (int k = 0; k < count; k++) {
        const b2c_row_variant *variant = &compiler->variants.at[first[k].key[SORT_KEYS - 1]];
        variants[k] = (b2c_variant){variant->node, compiler->addresses.at + variant->first_address};
    }
    const b2c_batch *batch = b2c_batch_of_variants(l->builder, variants, count, row_of);
    b2c_release(compiler->scratch, variants);
    return batch;
}

static void add_term_steps(layout *l, b2c_steps *steps, const b2c_batch *batch, const b2c_kernel *kernel) {
    const int earlier = steps->count;
    b2c_add_steps(l->builder, steps, batch, kernel, NULL);
    for (int k = earlier; k < steps->count; k++) steps->at[k].first_row += l->plan->value_count;
}

static void lay_out_terms(layout *l, entries *terms, int are_pinned) {
    b2c_marginal_plan *plan = l->plan;
    int *row_of = B2C_NEW(l->compiler->scratch, int, terms->count);
    sort(terms);
    for (int first = 0, count; first < terms->count; first += count) {
        const b2c_batch *batch = batch_of(l, terms->at + first, count = run_of(terms, first, 2, terms->count), row_of);
        const b2c_statement *statement = l->compiler->graph->table[batch->statement].statement;
        if (are_pinned) {
            b2c_add_steps(l->builder, &plan->pinned, batch, &statement->log_kernel, NULL);
            b2c_add_steps(l->builder, &plan->pinned_gradients, batch, &statement->gradient, NULL);
            if (statement->flags & B2C_DEFERS_DENSITY)
                b2c_add_steps(l->builder, &plan->pinned_deferred, batch, &statement->log_kernel, NULL);
            continue;
        }
        add_term_steps(l, &plan->terms, batch, &statement->log_kernel);
        add_term_steps(l, &plan->term_gradients, batch, &statement->gradient);
        for (int k = 0; k < count; k++)
            l->value_of[terms->at[first + k].key[SORT_KEYS - 1]] = plan->value_count + row_of[k];
        plan->value_count += b2c_whole_lanes(batch->count);
    }
}

/* A copy is computed before all that read it, so its depth is greater than theirs. One of depth 0 is not used. */
static void deepen_copies(const layout *l, int reader, int reader_depth, int *depths) {
    const b2c_compiler *compiler = l->compiler;
    const b2c_row_variant *row = &compiler->variants.at[reader];
    const b2c_statement *statement = b2c_statement_of(compiler->graph, row->node);
    for (int column = 1; column < statement->column_count; column++) {
        const int copy = compiler->addresses.at[row->first_address + column] - l->first_added;
        if (b2c_is_random(compiler->graph, &statement->references[column]) && copy >= 0 &&
            compiler->added.at[copy].variant >= 0 && depths[copy] <= reader_depth)
            depths[copy] = reader_depth + 1;
    }
}

static void lay_out_copies(layout *l, const entries *terms, const entries *pinned) {
    const b2c_compiler *compiler = l->compiler;
    int *depths = B2C_NEW(compiler->scratch, int, compiler->added.count);
    entries copies = {0};
    for (int k = 0; k < terms->count; k++) deepen_copies(l, terms->at[k].key[SORT_KEYS - 1], 0, depths);
    for (int k = 0; k < pinned->count; k++) deepen_copies(l, pinned->at[k].key[SORT_KEYS - 1], 0, depths);
    for (int copy = compiler->added.count - 1; copy >= 0; copy--) {
        if (!depths[copy]) continue;
        deepen_copies(l, compiler->added.at[copy].variant, depths[copy], depths);
        B2C_PUSH(compiler->scratch, copies) = entry_of(l, compiler->added.at[copy].variant, -depths[copy]);
        B2C_PUSH(l->builder->arena, l->plan->copied_cells) = l->first_added + copy;
    }
    sort(&copies);
    for (int first = 0, count; first < copies.count; first += count) {
        const b2c_batch *batch = batch_of(l, copies.at + first, count = run_of(&copies, first, 2, copies.count), NULL);
        const b2c_statement *statement = compiler->graph->table[batch->statement].statement;
        b2c_add_steps(l->builder, &l->plan->forward, batch, &statement->compute, NULL);
        b2c_add_steps(l->builder, &l->plan->backward, batch, &statement->gradient, NULL);
    }
    b2c_reverse_steps(&l->plan->backward);
}

static void lay_out_rows(layout *l) {
    b2c_compiler *compiler = l->compiler;
    entries terms = {0}, pinned = {0};
    l->value_of = B2C_NEW(compiler->scratch, int, compiler->variants.count);
    for (const gate *g = l->gates; g != l->gates + b2c_key_count(&compiler->gates); g++) {
        const uint64_t *input = g->inputs;
        for (int k = 0; g->is_used && k < g->input_count; k++, input = next_input(input))
            for (const uint64_t *variant = input + B2C_INPUT_HEADER; variant != next_input(input); variant++) {
                if (g->is_evaluated && !l->value_of[*variant]++)
                    B2C_PUSH(compiler->scratch, terms) = entry_of(l, (int)*variant, 0);
                for (int copy = 0; !g->is_evaluated && copy < g->roots; copy++)
                    B2C_PUSH(compiler->scratch, pinned) = entry_of(l, (int)*variant, 0);
            }
    }
    l->plan->value_count = B2C_LANES;
    lay_out_copies(l, &terms, &pinned);
    lay_out_terms(l, &terms, 0);
    lay_out_terms(l, &pinned, 1);
}

/* Input k of each of these gates. `cursors` point at it, and are moved on. A gate with fewer addends adds value 0. */
static b2c_sums lay_out_sums(layout *l, const gate *first, const uint64_t **cursors, int count, int k) {
    b2c_arena *arena = l->builder->arena;
    double constant[B2C_CHUNK] = {0}, *kept = NULL;
    int most = 0, children[B2C_CHUNK][CHILDREN] = {{0}}, cells[B2C_CHUNK];
    for (int n = 0; n < count; n++) {
        int found = 0;
        constant[n] = b2c_from_bits(cursors[n][2]);
        for (int which = 0; which < CHILDREN && k >= first->type->first_prior_input; which++) {
            const gate *child = child_of(l, cursors[n], which);
            if (child && child->is_evaluated) children[n][found++] = child->value;
            if (child && !child->is_evaluated) constant[n] += child->constant;
        }
        most = (int)fmax(most, (double)cursors[n][3] + found);
    }
    b2c_rows *addends = B2C_NEW(arena, b2c_rows, most);
    for (int a = 0; a < most; a++) {
        for (int n = 0; n < count; n++)
            cells[n] = a < (int)cursors[n][3] ? l->value_of[cursors[n][B2C_INPUT_HEADER + a]]
                       : a >= most - CHILDREN ? children[n][most - 1 - a]
                                              : 0;
        addends[a] = b2c_rows_of_cells(arena, cells, count);
        l->plan->work += 6 + (addends[a].column->runs ? 0.3 : 1.2) * count;
    }
    for (int n = 0; n < count; n++) cursors[n] = next_input(cursors[n]);
    for (int n = 0; n < count && !kept; n++)
        if (constant[n] != 0 || !most)
            kept = memcpy(B2C_NEW(arena, double, b2c_whole_lanes(count)), constant, (size_t)count * sizeof *kept);
    return (b2c_sums){kept, most, addends};
}

static void add_layer(layout *l, const entry *members, int count) {
    b2c_marginal_plan *plan = l->plan;
    const gate *first = &l->gates[members->key[SORT_KEYS - 1]];
    const int lanes = b2c_whole_lanes(count);
    double *parameters = B2C_NEW(l->builder->arena, double, first->parameter_count *lanes);
    b2c_sums *inputs = B2C_NEW(l->builder->arena, b2c_sums, first->input_count);
    const uint64_t *cursors[B2C_CHUNK];
    for (int n = 0; n < count; n++) {
        const int number = members[n].key[SORT_KEYS - 1];
        gate *g = &l->gates[number];
        cursors[n] = g->inputs;
        g->value = plan->value_count + n;
        plan->forks.at[number].layer = plan->layers.count, plan->forks.at[number].lane = n;
        for (int p = 0; p < g->parameter_count; p++) parameters[p * lanes + n] = b2c_from_bits(g->parameters[p]);
    }
    for (int k = 0; k < first->input_count; k++) inputs[k] = lay_out_sums(l, first, cursors, count, k);
    B2C_PUSH(l->builder->arena, plan->layers) =
        (b2c_layer){first->type,       count,  first->input_count, first->parameter_count, plan->value_count,
                    plan->input_count, inputs, parameters,         first->height};
    plan->value_count += lanes;
    plan->input_count += (size_t)lanes * (size_t)first->input_count;
}

static void lay_out_gates(layout *l) {
    const b2c_compiler *compiler = l->compiler;
    b2c_marginal_plan *plan = l->plan;
    b2c_arena *arena = l->builder->arena;
    const int count = b2c_key_count(&compiler->gates);
    entries evaluated = {0};
    for (int number = 0; number < count; number++) {
        const gate *g = &l->gates[number];
        const int branches = !g->is_used ? 0 : g->type->draw ? 1 : g->input_count;
        const uint64_t *input = g->inputs;
        B2C_PUSH(arena, plan->forks) = (b2c_fork){-1, 0, plan->branches.count, branches};
        for (int k = 0; k < branches; k++, input = next_input(input))
            B2C_PUSH(arena, plan->branches) =
                (b2c_branch){b2c_from_bits(input[0]), b2c_next_gate(input), b2c_side_gate(input)};
        if (g->is_evaluated)
            B2C_PUSH(compiler->scratch, evaluated) = (entry){{g->height, (int)*b2c_key(&compiler->gates, number),
                                                              g->input_count, g->parameter_count, g->addends, number}};
    }
    sort(&evaluated);
    for (int first = 0, length; first < evaluated.count; first += length)
        add_layer(l, evaluated.at + first, length = run_of(&evaluated, first, 4, B2C_CHUNK));
    plan->root_weight = B2C_NEW(arena, double, plan->value_count);
    for (const gate *g = l->gates; g != l->gates + count; g++)
        if (g->is_evaluated) plan->root_weight[g->value] = g->roots;
}

b2c_marginal_plan *b2c_lay_out_circuit(b2c_compiler *compiler) {
    b2c_model *model = compiler->planner->model;
    b2c_marginal_plan *plan = B2C_NEW(&model->arena, b2c_marginal_plan, 1);
    layout l = {
        compiler, &compiler->planner->builder, plan, NULL, NULL, b2c_add_cells(&model->graph, compiler->added.count)};
    b2c_space *space = &model->graph.space[B2C_RANDOM];
    for (int k = 0; k < compiler->added.count; k++)
        if (compiler->added.at[k].variant < 0)
            space->value[l.first_added + k] = *compiler->added.at[k].value,
                                         space->known[l.first_added + k] = B2C_COMPUTED;
    read_gates(&l);
    lay_out_rows(&l);
    lay_out_gates(&l);
    b2c_plan_tiers(l.builder, plan);
    for (int k = 0; k < compiler->cells.count; k++) B2C_PUSH(&model->arena, plan->cells) = compiler->cells.at[k];
    plan->gradient_work =
        1.5 * plan->work + plan->term_gradients.work + plan->pinned_gradients.work + plan->backward.work;
    plan->work += plan->forward.work + plan->terms.work;
    return plan;
}
