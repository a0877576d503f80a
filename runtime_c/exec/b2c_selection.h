/* Rows of one statement on their way into a batch. */
#ifndef B2C_SELECTION_H
#define B2C_SELECTION_H

#include "exec/b2c_steps.h"

typedef struct {
    const b2c_graph *graph;
    const b2c_table *table;
    const int *nodes;            /* either these are listed */
    const b2c_variant *variants; /* or these */
    int listed_count;
    int count, *kept; /* the rows of the batch, as places in that list */
    double *copies;   /* by place in the list: the weight of the later rows that are identical; NULL if none is */
    int *row_of;      /* NULL, or by place in the list: the row that stands for it */
} b2c_selection;

static inline int b2c_listed_node(const b2c_selection *chosen, int place) {
    return chosen->nodes ? chosen->nodes[place] : chosen->variants[place].node;
}

static inline int b2c_listed_cell(const b2c_selection *chosen, int place, int column) {
    const b2c_entries *entries = &chosen->table->column[column];
    if (chosen->variants) return chosen->variants[place].cell[column];
    return entries->cell ? entries->cell[b2c_entry_of(entries, chosen->nodes[place] - chosen->table->first_node)] : 0;
}

/* The length of the run at the start of these cells, and its step. */
static inline int b2c_run_length(const int *cells, int count, int *step) {
    int length = 1;
    *step = count > 1 && cells[1] == cells[0] ? 0 : 1;
    while (length < count && cells[length] == cells[0] + length * *step) length++;
    return length;
}

static inline int b2c_count_runs(const int *cells, int count) {
    int runs = 0, step;
    for (int done = 0; done < count; runs++) done += b2c_run_length(cells + done, count - done, &step);
    return runs;
}

/* Keep the first of each set of identical rows, in the order that is quickest to sum. */
void b2c_merge_rows(b2c_arena *scratch, b2c_selection *chosen);

#endif
