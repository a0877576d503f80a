/* Choosing the length of HMC's trajectories. */
#ifndef B2C_TRAJECTORY_H
#define B2C_TRAJECTORY_H

#include "target/b2c_target.h"

typedef struct b2c_trajectory_tuner b2c_trajectory_tuner;

b2c_trajectory_tuner *b2c_new_trajectory_tuner(const b2c_target *target);
void b2c_archive_trajectory_tuner(b2c_trajectory_tuner *tuner, b2c_archive *archive);

/* A number of steps, of about this mean; or, to explore, up to about twice it. */
int b2c_draw_steps(double mean, int explores, b2c_rng *rng);

/* Each trajectory begins at the target's own coordinates, and is watched after each step that it could take. */
void b2c_begin_trajectory(b2c_trajectory_tuner *tuner);
void b2c_watch_trajectory(b2c_trajectory_tuner *tuner, int steps, const double *q, double acceptance);
void b2c_end_trajectory(b2c_trajectory_tuner *tuner, int planned_steps);

/* The mean number of steps that is best for its work, given that of the iterations watched, in gradients. It then
 * forgets them. `is_unsettled` is set if longer trajectories should be explored. */
double b2c_best_steps(b2c_trajectory_tuner *tuner, double iteration_work, int *is_unsettled);

#endif
