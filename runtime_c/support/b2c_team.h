/* Threads that help their owner through a list of tasks. The owner takes tasks too, and any that no helper has begun,
 * so a helper that the system is slow to run costs little. */
#ifndef B2C_TEAM_H
#define B2C_TEAM_H

enum { B2C_MOST_TASKS = 128 };

typedef struct b2c_team b2c_team;

/* The owner is member 0. */
typedef void b2c_task(void *job, int task, int member);

/* Start helpers until there are so many members, making the team if it is NULL. Returns how many there are, which is
 * fewer if the system refuses. */
int b2c_grow_team(b2c_team **team, int members);

/* Run each task once, in any order, and return when all are done. So many members are called on, but any may join. */
void b2c_run_tasks(b2c_team *team, int members, b2c_task *task, void *job, int count);

/* End the helpers and free the team, unless it is NULL. */
void b2c_end_team(b2c_team *team);

#endif
