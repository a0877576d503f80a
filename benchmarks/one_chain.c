/* For one_chain.py. Linked with --wrap, it takes the team's place: it runs the tasks in turn, and adds up the CPU time
 * that they would take on so many cores. */
#include <time.h>

#include "support/b2c_team.h"

static const int CORES[] = {1, 2, 16, 64};
__attribute__((visibility("default"))) double seconds_in_tasks[4];

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

int __wrap_b2c_grow_team(b2c_team **team, int members) { return (void)team, members; }

void __wrap_b2c_run_tasks(b2c_team *team, int members, b2c_task *task, void *job, int count) {
    const double began = now();
    (void)team;
    for (int k = 0; k < count; k++) task(job, k, 0);
    const double each = (now() - began) / count;
    for (int k = 0; k < 4; k++) {
        const int used = members < CORES[k] ? members : CORES[k];
        seconds_in_tasks[k] += each * ((count + used - 1) / used);
    }
}
