#include "support/b2c_team.h"

#include <stdlib.h>

#include "support/b2c_threads.h"

enum {
    SPINS = 4096,    /* about a tenth of a millisecond, after which a thread that waits gives up its core */
    CACHE_LINE = 128 /* what different threads write lies this far apart */
};

/* A count of occurrences, which threads can wait on. */
typedef struct {
    unsigned count, sleepers;
    b2c_condition condition;
    char padding[CACHE_LINE];
} event;

typedef struct {
    b2c_team *team;
    int number;
    b2c_thread thread;
} helper;

/* A helper may come late, so it reads the job only once it has claimed a task, which keeps that job from ending. */
struct b2c_team {
    event posted, finished;
    b2c_task *task;
    void *job;
    int size, called, task_count, is_ending;
    helper helpers[B2C_MOST_TASKS]; /* by member */
    struct {
        char padding[CACHE_LINE - sizeof(int)];
        int value;
    } unfinished, is_open[B2C_MOST_TASKS];
};

#define LOAD(x) __atomic_load_n(&(x), __ATOMIC_SEQ_CST)
#define STORE(x, value) __atomic_store_n(&(x), value, __ATOMIC_RELEASE)
#define ADD(x, change) __atomic_add_fetch(&(x), change, __ATOMIC_SEQ_CST)

static void announce(event *it) {
    ADD(it->count, 1);
    if (!LOAD(it->sleepers)) return;
    b2c_lock(&it->condition);
    b2c_wake_all(&it->condition);
    b2c_unlock(&it->condition);
}

/* Returns the count, once that is other than `seen`. */
static unsigned wait_for(event *it, unsigned seen, int spins) {
    for (; spins > 0 && LOAD(it->count) == seen; spins--) b2c_pause();
    if (LOAD(it->count) == seen) {
        b2c_lock(&it->condition);
        ADD(it->sleepers, 1);
        while (LOAD(it->count) == seen) b2c_sleep(&it->condition);
        ADD(it->sleepers, -1u);
        b2c_unlock(&it->condition);
    }
    return LOAD(it->count);
}

static int try_task(b2c_team *team, int task, int member) {
    int *is_open = &team->is_open[task].value;
    if (!LOAD(*is_open) || !__atomic_exchange_n(is_open, 0, __ATOMIC_ACQUIRE)) return 0;
    team->task(team->job, task, member);
    return 1;
}

/* A member begins on the same tasks each time, whose rows its cache still has. Then it takes others' from their ends. */
static void take_tasks(b2c_team *team, int member, int called) {
    const int count = LOAD(team->task_count), first = member * count / called, end = (member + 1) * count / called;
    int done = 0;
    for (int task = first; task < end; task++) done += try_task(team, task, member);
    for (int back = 1; back <= count - (end - first); back++)
        done += try_task(team, (first - back + count) % count, member);
    if (done && !ADD(team->unfinished.value, -done)) announce(&team->finished);
}

static b2c_thread_result B2C_THREAD_CALL help(void *argument) {
    const helper *self = argument;
    b2c_team *team = self->team;
    for (unsigned seen = LOAD(team->posted.count); !LOAD(team->is_ending);) {
        const int called = LOAD(team->called), is_called = self->number < called;
        if (is_called) take_tasks(team, self->number, called);
        seen = wait_for(&team->posted, seen, is_called ? SPINS : 0);
    }
    return 0;
}

int b2c_grow_team(b2c_team **place, int members) {
    b2c_team *team = *place;
    if (!team) {
        if (!(team = *place = calloc(1, sizeof *team))) return 1;
        b2c_open_condition(&team->posted.condition), b2c_open_condition(&team->finished.condition);
        team->size = 1;
    }
    for (; team->size < members && team->size < B2C_MOST_TASKS; team->size++) {
        helper *recruit = &team->helpers[team->size];
        recruit->team = team, recruit->number = team->size;
        if (!b2c_start_thread(&recruit->thread, help, recruit)) break;
    }
    return team->size;
}

void b2c_run_tasks(b2c_team *team, int members, b2c_task *task, void *job, int count) {
    const unsigned finished = LOAD(team->finished.count);
    team->task = task, team->job = job;
    STORE(team->called, members), STORE(team->task_count, count), STORE(team->unfinished.value, count);
    for (int k = 0; k < count; k++) STORE(team->is_open[k].value, 1);
    announce(&team->posted);
    take_tasks(team, 0, members);
    wait_for(&team->finished, finished, SPINS);
}

void b2c_end_team(b2c_team *team) {
    if (!team) return;
    STORE(team->is_ending, 1);
    announce(&team->posted);
    for (int member = 1; member < team->size; member++) b2c_join_thread(team->helpers[member].thread);
    b2c_close_condition(&team->posted.condition), b2c_close_condition(&team->finished.condition);
    free(team);
}
