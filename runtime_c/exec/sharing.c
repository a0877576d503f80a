/* Running a division's tasks, on one thread or on many, with the same result. */
#include "exec/b2c_sharing.h"

#include <string.h>

/* The planes of a state that these bits name. Returns their count. */
static int find_planes(b2c_state *state, int bits, double ***planes) {
    double **all[B2C_SUMMED_PLANES] = {&state->inverse_square, &state->inverse, &state->linear,
                                       &state->square,         &state->log,     &state->log1m,
                                       &state->adjoint};
    int count = 0;
    for (int k = 0; k < B2C_SUMMED_PLANES; k++)
        if (bits >> k & 1) planes[count++] = all[k];
    return count;
}

static void copy_stretches(double *restrict to, const double *restrict from, const b2c_stretches *stretches) {
    for (const b2c_run *run = stretches->at; run != stretches->at + stretches->count; run++)
        memcpy(to + run->start, from + run->start, (size_t)run->length * sizeof *to);
}

/* Move the stretches' numbers to a list, and leave 0. Returns the end of the list. */
static double *take_out(double *restrict plane, const b2c_stretches *stretches, double *restrict list) {
    for (const b2c_run *run = stretches->at; run != stretches->at + stretches->count; list += run->length, run++) {
        double *cells = plane + run->start;
#pragma omp simd
        for (int k = 0; k < run->length; k++) list[k] = cells[k], cells[k] = 0;
    }
    return list;
}

static const double *add_back(double *restrict plane, const b2c_stretches *stretches, const double *restrict list) {
    for (const b2c_run *run = stretches->at; run != stretches->at + stretches->count; list += run->length, run++) {
        double *cells = plane + run->start;
#pragma omp simd
        for (int k = 0; k < run->length; k++) cells[k] += list[k];
    }
    return list;
}

/* One thread works in the planes themselves. It sets the sums so far aside, so that each task's begin at 0. */
static void run_alone(const b2c_division *division, int bits, b2c_do_items *run, const void *job, b2c_state *state) {
    double **planes[B2C_SUMMED_PLANES], total = state->log_density;
    const int plane_count = find_planes(state, bits, planes);
    for (const b2c_task_plan *task = division->tasks; task != division->tasks + division->task_count; task++) {
        double *end = state->set_aside;
        const double *next = end;
        for (int p = 0; p < plane_count; p++) end = take_out(*planes[p], &task->common, end);
        state->log_density = 0;
        run(job, state, task->first, task->end);
        total += state->log_density;
        for (int p = 0; p < plane_count; p++) next = add_back(*planes[p], &task->common, next);
    }
    state->log_density = total;
}

typedef struct {
    const b2c_division *division;
    int planes;
    b2c_do_items *run;
    const void *job;
    b2c_state *state;
    struct {
        double log_density;
        int has_left_table;
        int64_t failed_solutions;
    } results[B2C_MOST_TASKS];
} shared_job;

/* A member adds to planes of its own. It writes the task's own cells back, and leaves the others' sums in a list. */
static void run_task(void *context, int number, int member) {
    shared_job *shared = context;
    const b2c_task_plan *task = &shared->division->tasks[number];
    const b2c_crew *crew = shared->state->crew;
    b2c_state state = *shared->state, *workspace = &crew->workspaces[member];
    double **planes[B2C_SUMMED_PLANES], **whole[B2C_SUMMED_PLANES], **own[B2C_SUMMED_PLANES];
    const int plane_count = find_planes(&state, shared->planes, planes);
    double *const sums = crew->sums + task->first_sum * (size_t)plane_count, *end = sums;
    find_planes(shared->state, shared->planes, whole), find_planes(workspace, shared->planes, own);
    state.buffers = workspace->buffers, state.work = workspace->work, state.term = workspace->term;
    state.log_density = 0, state.failed_solutions = 0, state.rng = NULL, state.crew = NULL;
    for (int p = 0; p < plane_count; p++) {
        *planes[p] = *own[p];
        copy_stretches(*own[p], *whole[p], &task->own);
        take_out(*own[p], &task->common, sums);
    }
    shared->run(shared->job, &state, task->first, task->end);
    for (int p = 0; p < plane_count; p++) {
        copy_stretches(*whole[p], *own[p], &task->own);
        end = take_out(*own[p], &task->common, end);
    }
    shared->results[number].log_density = state.log_density;
    shared->results[number].has_left_table = state.has_left_table;
    shared->results[number].failed_solutions = state.failed_solutions;
}

static void run_together(shared_job *shared, int members) {
    b2c_state *state = shared->state;
    double **planes[B2C_SUMMED_PLANES];
    const int plane_count = find_planes(state, shared->planes, planes);
    const double *next = state->crew->sums;
    b2c_run_tasks(state->crew->team, members, run_task, shared, shared->division->task_count);
    for (int t = 0; t < shared->division->task_count; t++) {
        state->log_density += shared->results[t].log_density;
        state->has_left_table |= shared->results[t].has_left_table;
        state->failed_solutions += shared->results[t].failed_solutions;
        for (int p = 0; p < plane_count; p++) next = add_back(*planes[p], &shared->division->tasks[t].common, next);
    }
}

/* Pages of a plane that a member's tasks never touch are never given memory. */
static void equip(b2c_crew *crew) {
    b2c_empty(&crew->arena);
    crew->sums = B2C_NEW(&crew->arena, double, crew->sum_room);
    crew->workspaces = B2C_NEW(&crew->arena, b2c_state, crew->size);
    for (b2c_state *workspace = crew->workspaces; workspace != crew->workspaces + crew->size; workspace++) {
        double **planes[B2C_SUMMED_PLANES];
        b2c_init_state(crew->graph, &crew->arena, workspace);
        for (int p = find_planes(workspace, crew->planes, planes); p-- > 0;)
            *planes[p] = B2C_NEW(&crew->arena, double, crew->extent);
    }
}

static int can_equip(b2c_crew *crew) {
    b2c_error_context on_error = {.error = NULL};
    crew->arena.on_error = &on_error;
    if (!setjmp(on_error.jump)) equip(crew);
    crew->arena.on_error = NULL;
    return on_error.status == B2C_OK;
}

/* Returns how many members can take part. Where the system refuses threads or memory, the chain goes on without. */
static int muster(b2c_crew *crew, const b2c_division *division, int planes) {
    const int allowed = crew ? __atomic_load_n(&crew->allowed, __ATOMIC_RELAXED) : 1;
    const int members = allowed < division->most_members ? allowed : division->most_members;
    if (members < 2 || crew->is_refused) return 1;
    const size_t sum_room = division->sum_count * B2C_SUMMED_PLANES;
    const int extent = (int)fmax(division->extent, crew->graph->space[B2C_RANDOM].size);
    if (members <= crew->size && !(planes & ~crew->planes) && extent <= crew->extent && sum_room <= crew->sum_room)
        return members;
    crew->size = b2c_grow_team(&crew->team, members);
    crew->planes |= planes;
    if (extent > crew->extent) crew->extent = extent;
    if (sum_room > crew->sum_room) crew->sum_room = 2 * sum_room;
    crew->is_refused = crew->size < members || !can_equip(crew);
    return crew->is_refused ? 1 : members;
}

void b2c_share(const b2c_division *division, int planes, b2c_do_items *run, const void *job, b2c_state *state) {
    const int members = muster(state->crew, division, planes);
    if (members > 1)
        run_together(&(shared_job){.division = division, .planes = planes, .run = run, .job = job, .state = state},
                     members);
    else
        run_alone(division, planes, run, job, state);
}

typedef struct {
    b2c_loop *run;
    const void *job;
    int64_t count, task_count;
} shared_loop;

static void run_part(void *context, int task, int member) {
    const shared_loop *loop = context;
    (void)member;
    loop->run(loop->job, (int)(task * loop->count / loop->task_count),
              (int)((task + 1) * loop->count / loop->task_count));
}

void b2c_share_long_loop(b2c_crew *crew, int count, double work, b2c_loop *run, const void *job) {
    const int tasks = b2c_task_count(count, work);
    const int members = muster(crew, &(b2c_division){.most_members = (int)fmin(tasks, work / B2C_MEMBER_WORK)}, 0);
    if (members > 1)
        b2c_run_tasks(crew->team, members, run_part, &(shared_loop){run, job, count, tasks}, tasks);
    else
        run(job, 0, count);
}

void b2c_allow_threads(b2c_crew *crew, int count) { __atomic_store_n(&crew->allowed, count, __ATOMIC_RELAXED); }

void b2c_dismiss(b2c_crew *crew) {
    b2c_end_team(crew->team);
    b2c_empty(&crew->arena);
    crew->team = NULL, crew->size = crew->is_refused = 0;
}
