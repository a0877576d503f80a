/* Sum the discrete cells out by passing messages up their trees, then send probabilities, or one draw, back down. */
#include <string.h>

#include "block/b2c_block.h"

/* Each entry as a probability, scaled by the largest in its table. Returns the log of all that scaling. */
static double find_entries(b2c_chain *chain, const b2c_forest *forest) {
    double *const term = chain->state.term, *entries = chain->entries, log_scale = 0;
    for (const b2c_step *step = forest->density.at; step != forest->density.at + forest->density.count; step++) {
        chain->state.term = chain->terms + step->first_row;
        step->run(&chain->state, step->rows);
    }
    chain->state.term = term;
    const int *first_term = forest->first_term.at, *terms = forest->terms.at;
    for (const b2c_subtree *tree = forest->subtrees.at; tree != forest->subtrees.at + forest->subtrees.count; tree++) {
        const int end = tree->first_entry + tree->parent_states * tree->states;
        double top = -INFINITY;
        for (int e = tree->first_entry; e < end; e++) {
            double sum = forest->constants.at[e];
            for (int k = first_term[e]; k < first_term[e + 1]; k++) sum += chain->terms[terms[k]];
            entries[e] = sum;
            top = sum > top ? sum : top;
        }
        for (int e = tree->first_entry; e < end; e++) entries[e] -= top;
        log_scale += tree->copies * top;
    }
    const int lanes = b2c_whole_lanes(forest->constants.count);
#pragma omp simd
    for (int e = 0; e < lanes; e++)
        entries[e] = entries[e] <= 0 ? b2c_exp(entries[e]) : 0; /* NaN: an illegal parameter */
    return log_scale;
}

/* Afterwards an entry is the weight of a state given its parent's, with all below it, and `inside` has their sums. */
double b2c_sum_forest(b2c_chain *chain) {
    const b2c_forest *forest = &chain->model->block.forest;
    const int count = forest->subtrees.count, lanes = b2c_whole_lanes(count);
    double total = find_entries(chain, forest), *scales = chain->scales;
    for (int t = 0; t < count; t++) {
        const b2c_subtree *tree = &forest->subtrees.at[t];
        const int states = tree->states, size = tree->parent_states * states;
        double *entries = chain->entries + tree->first_entry, *inside = chain->inside + tree->first_message, scale = 0;
        for (int c = 0; c < tree->child_count; c++) {
            const double *message =
                chain->messages + forest->subtrees.at[forest->children.at[tree->first_child + c]].first_message;
            double sum = 0;
            for (int first = 0; first < size; first += states)
                for (int b = 0; b < states; b++) sum += entries[first + b] *= message[b];
            for (int e = 0; sum < 1e-100 && e < size; e++) entries[e] *= 1e100;
            if (sum < 1e-100) total -= tree->copies * 230.25850929940458;
        }
        for (int a = 0; a < tree->parent_states; a++) {
            double sum = 0;
            for (int b = 0; b < states; b++) sum += entries[a * states + b];
            scale += inside[a] = sum;
        }
        for (int a = 0; tree->parent_states > 1 && a < tree->parent_states; a++)
            chain->messages[tree->first_message + a] = inside[a] / scale;
        scales[t] = scale;
    }
#pragma omp simd
    for (int t = 0; t < lanes; t++) scales[t] = b2c_log(scales[t]);
    for (int t = 0; t < count; t++) total += forest->subtrees.at[t].copies * scales[t];
    return total;
}

/* Each configuration's row counts as often as it is expected to occur. */
void b2c_forest_gradient(b2c_chain *chain) {
    const b2c_forest *forest = &chain->model->block.forest;
    const int *first_term = forest->first_term.at, *terms = forest->terms.at;
    const double log_density = chain->state.log_density;
    double *weights = chain->weights;
    memset(weights, 0, (size_t)forest->term_count * sizeof *weights);
    memset(chain->flows, 0, (size_t)forest->message_count * sizeof *chain->flows);
    for (int t = forest->subtrees.count - 1; t >= 0; t--) {
        const b2c_subtree *tree = &forest->subtrees.at[t];
        for (int a = 0, e = tree->first_entry; a < tree->parent_states; a++) {
            const double share = b2c_over(chain->flows[tree->first_message + a] + tree->root_copies,
                                          chain->inside[tree->first_message + a]);
            for (int b = 0; b < tree->states; b++, e++) {
                const double weight = share * chain->entries[e];
                for (int k = first_term[e]; k < first_term[e + 1]; k++) weights[terms[k]] += weight;
                for (int c = 0; c < tree->child_count; c++)
                    chain->flows[forest->subtrees.at[forest->children.at[tree->first_child + c]].first_message + b] +=
                        weight;
            }
        }
    }
    for (const b2c_step *step = forest->gradient.at; step != forest->gradient.at + forest->gradient.count; step++)
        step->run(&chain->state, &(b2c_rows){step->rows->count, step->rows->column, weights + step->first_row});
    chain->state.log_density = log_density;
}

void b2c_redraw_forest(b2c_chain *chain, b2c_rng *rng) {
    const b2c_forest *forest = &chain->model->block.forest;
    if (!forest->cells.count || !isfinite(b2c_sum_forest(chain))) return;
    for (int k = 0; k < forest->cells.count; k++) {
        const b2c_summed_cell *cell = &forest->cells.at[k];
        int state = 0, offset = 0;
        if (cell->subtree >= 0) {
            const b2c_subtree *tree = &forest->subtrees.at[cell->subtree];
            const int given = cell->parent < 0 ? 0 : chain->drawn_states[cell->parent];
            const double *weight = chain->entries + tree->first_entry + given * tree->states;
            double left = b2c_uniform(rng) * chain->inside[tree->first_message + given];
            for (int b = 0; b + 1 < tree->states; b++) state += (left -= weight[b]) > 0;
        }
        chain->drawn_states[k] = state;
        if (cell->possible & (cell->possible + 1))
            for (; !(cell->possible >> offset & 1) || state-- > 0;) offset++;
        else
            offset = state;
        chain->state.value[cell->cell] = cell->low + offset;
    }
}
