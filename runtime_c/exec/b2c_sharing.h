/* One chain on many cores.
 *
 * A long list of independent items, such as the chunks of a batch, is divided into tasks at bind. Where several tasks
 * add to one cell, each makes its own sum, and those are added in the tasks' order. One thread does just the same
 * arithmetic, so the draws never depend on the number of threads. */
#ifndef B2C_SHARING_H
#define B2C_SHARING_H

#include "bind/b2c_graph.h"
#include "support/b2c_team.h"

/* Parts of a plane, in rising order. */
typedef B2C_LIST(b2c_run) b2c_stretches;

typedef struct {
    int first, end;       /* its items */
    b2c_stretches own;    /* the cells that it adds to before any other task does, or alone */
    b2c_stretches common; /* the rest */
    size_t first_sum;     /* of its common cells, among those of all the tasks */
} b2c_task_plan;

typedef struct {
    b2c_task_plan *tasks;
    int task_count, item_count;
    int most_members; /* that the work is worth */
    int extent;       /* of the planes that are added to */
    size_t sum_count; /* of common cells, over all the tasks */
} b2c_division;

/* The planes of a state that are added to are given as bits: the bases of a conjugate form, and this. */
enum { B2C_ADJOINTS = 2 * B2C_LOG1M, B2C_SUMMED_PLANES = 7 };

typedef struct {
    int count;
    double work;
    int planes, extent;
    /* Push each cell of those planes that the item reads or adds to; repeats are allowed. NULL if there are no planes. */
    void (*list_cells)(const void *context, int item, b2c_arena *arena, b2c_ints *cells);
    const void *context;
} b2c_items;

enum {
    B2C_TASK_WORK = 10000,   /* the least that a task is given */
    B2C_MEMBER_WORK = 40000, /* and a thread: about 10 microseconds, of which calling on it takes a good part */
    B2C_LEAST_SHARED_WORK = 2 * B2C_MEMBER_WORK
};

static inline int b2c_task_count(int items, double work) {
    return (int)fmin(fmin(items, B2C_MOST_TASKS), work / B2C_TASK_WORK);
}

/* NULL if the work is too little to share, or if the tasks would have too many cells in common. */
const b2c_division *b2c_divide(const b2c_graph *graph, b2c_arena *arena, b2c_arena *scratch, const b2c_items *items);

/* The threads of one chain, and a workspace for each. Make one as {graph}: it takes nothing until it has work. */
typedef struct b2c_crew {
    const b2c_graph *graph;
    int allowed; /* threads, of which the chain's own is one */
    int size, is_refused;
    b2c_team *team;
    b2c_arena arena;
    b2c_state *workspaces;
    int planes, extent; /* that those have */
    double *sums;
    size_t sum_room;
} b2c_crew;

void b2c_allow_threads(b2c_crew *crew, int count); /* from any thread */
void b2c_dismiss(b2c_crew *crew);                  /* from the chain's own: end the others, and free their memory */

/* Do these items in a state that has its own scratch space, planes to add to, and log density. */
typedef void b2c_do_items(const void *job, b2c_state *state, int first, int end);

/* Do all the items, with the state's crew if it has one. */
void b2c_share(const b2c_division *division, int planes, b2c_do_items *run, const void *job, b2c_state *state);

/* For a loop that needs no plan and no workspace: each item has results of its own, however the items are grouped. */
typedef void b2c_loop(const void *job, int first, int end);
void b2c_share_long_loop(b2c_crew *crew, int count, double work, b2c_loop *run, const void *job);

static inline void b2c_share_loop(b2c_crew *crew, int count, double work, b2c_loop *run, const void *job) {
    if (work < B2C_LEAST_SHARED_WORK)
        run(job, 0, count);
    else
        b2c_share_long_loop(crew, count, work, run, job);
}

#endif
