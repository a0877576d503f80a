/* Dividing a list of items into tasks, and finding the cells that the tasks have in common. */
#include "exec/b2c_sharing.h"

enum { SMALL_GAP = 16 /* between cells of one stretch */, STRETCH_WORK = 8 };
static const double COMMON_SHARE = 0.05; /* of the work, that keeping sums apart may add, even on one thread */

enum { UNTOUCHED = 1, ALONE = 2, SHARED = 4 }; /* sets of these are kinds of cell */

typedef struct {
    const b2c_items *items;
    b2c_arena *scratch;
    unsigned char *users; /* by cell: how many tasks touch it, up to 2 */
} divider;

static int kind_of(const divider *by, int cell) { return 1 << by->users[cell]; }

static int can_bridge(const divider *by, int from, int to, int kinds) {
    if (to - from > SMALL_GAP) return 0;
    while (from < to && kind_of(by, from) & kinds) from++;
    return from == to;
}

/* Those of the sorted cells that are of these kinds. A stretch may take in a few others of the `bridged` kinds. */
static b2c_stretches stretches_of(const divider *by, const b2c_ints *cells, int kinds, int bridged) {
    b2c_stretches stretches = {0};
    for (const int *cell = cells->at; cell != cells->at + cells->count; cell++) {
        b2c_run *last = stretches.count ? &stretches.at[stretches.count - 1] : NULL;
        if (!(kind_of(by, *cell) & kinds)) continue;
        if (last && can_bridge(by, last->start + last->length, *cell, bridged))
            last->length = *cell - last->start + 1;
        else
            B2C_PUSH(by->scratch, stretches) = (b2c_run){*cell, 1, 1};
    }
    return stretches;
}

/* Returns the work of keeping the sums apart, for each plane, or INFINITY if a task has more than `most_common` cells. */
static double find_cells(divider *by, b2c_division *division, int most_common) {
    b2c_ints *cells = B2C_NEW(by->scratch, b2c_ints, division->task_count);
    double work = 0;
    by->users = B2C_NEW(by->scratch, unsigned char, division->extent);
    for (int t = 0; t < division->task_count; t++) {
        b2c_ints listed = {0};
        for (int item = division->tasks[t].first; item < division->tasks[t].end; item++)
            by->items->list_cells(by->items->context, item, by->scratch, &listed);
        b2c_sort_distinct(by->scratch, &listed);
        for (int k = 0; k < listed.count; k++) by->users[listed.at[k]] += by->users[listed.at[k]] < 2;
        cells[t] = listed;
        cells[t].at = b2c_resize(by->scratch, listed.at, (size_t)listed.count, (size_t)listed.count, sizeof(int));
    }
    for (int t = 0; t < division->task_count; t++) {
        b2c_task_plan *task = &division->tasks[t];
        task->own = stretches_of(by, &cells[t], t ? ALONE : ALONE | SHARED, t ? UNTOUCHED : UNTOUCHED | SHARED);
        task->common = stretches_of(by, &cells[t], t ? SHARED : 0, UNTOUCHED | SHARED);
        task->first_sum = division->sum_count;
        for (int k = 0; k < task->common.count; k++) division->sum_count += (size_t)task->common.at[k].length;
        const double count = (double)(division->sum_count - task->first_sum);
        work += count > most_common ? INFINITY : count + STRETCH_WORK * task->common.count;
    }
    return work;
}

static b2c_stretches kept_copy(b2c_arena *arena, b2c_stretches stretches) {
    b2c_run *copy = stretches.count ? B2C_NEW(arena, b2c_run, stretches.count) : NULL;
    for (int k = 0; k < stretches.count; k++) copy[k] = stretches.at[k];
    return (b2c_stretches){copy, stretches.count, stretches.count};
}

static const b2c_division *keep(b2c_arena *arena, const b2c_division *draft) {
    b2c_division *division = B2C_NEW(arena, b2c_division, 1);
    *division = *draft;
    division->tasks = B2C_NEW(arena, b2c_task_plan, draft->task_count);
    for (int t = 0; t < draft->task_count; t++) {
        b2c_task_plan *task = &division->tasks[t];
        *task = draft->tasks[t];
        task->own = kept_copy(arena, task->own), task->common = kept_copy(arena, task->common);
    }
    return division;
}

/* Few tasks share out evenly only if they are a power of 2. */
static int round_down(double tasks) {
    int count = 1;
    while (2 * count <= tasks) count *= 2;
    return tasks < 16 ? count : (int)tasks;
}

const b2c_division *b2c_divide(const b2c_graph *graph, b2c_arena *arena, b2c_arena *scratch, const b2c_items *items) {
    if (items->work < B2C_LEAST_SHARED_WORK) return NULL;
    const b2c_division *found = NULL;
    int planes = 0, count = b2c_task_count(items->count, items->work);
    if (count < items->count) count = round_down(count);
    for (int bits = items->planes; bits; bits >>= 1) planes += bits & 1;
    while (!found && count > 1) {
        const struct b2c_block *mark = scratch->blocks;
        b2c_division draft = {B2C_NEW(scratch, b2c_task_plan, count), count, items->count, 0, items->extent, 0};
        draft.most_members = (int)fmin(count, items->work / B2C_MEMBER_WORK);
        for (int t = 0; t < count; t++)
            draft.tasks[t].first = t ? draft.tasks[t - 1].end : 0, draft.tasks[t].end = (t + 1) * items->count / count;
        const double work = planes ? planes * find_cells(&(divider){items, scratch, NULL}, &draft,
                                                         graph->space[B2C_RANDOM].size / planes)
                                   : 0;
        const double excess = work / (COMMON_SHARE * items->work);
        if (excess <= 1) found = keep(arena, &draft);
        count = round_down(fmin(0.75 * count, isfinite(excess) ? 1 + (count - 1) / excess : count));
        b2c_release_since(scratch, mark);
    }
    return found;
}
