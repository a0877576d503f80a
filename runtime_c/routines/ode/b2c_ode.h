/* A solver of ordinary differential equations, with a system in each vector lane.
 *
 * A lane has its own times and steps, so its solution does not depend on the others. Gradients come from the forward
 * sensitivity equations: a point is the state, then its sensitivities to each input in turn. Only the state steers. */
#ifndef B2C_ODE_H
#define B2C_ODE_H

#include "routines/b2c_views.h"

#define EACH_LANE(lane) _Pragma("omp simd") for (int lane = 0; lane < B2C_LANES; lane++)

enum { STAGES = 7 };

typedef struct {
    const b2c_equations *equations;
    int size, sensitivities, length, lane_count;
    b2c_pack time, tolerance;
    b2c_pack end, least_step; /* of the leg to the next origin or time of the grid */
    b2c_pack step, steps_left, steps_per_time, stiff_signs;
    b2c_pack is_moving,
        is_beyond_method;  /* a method clears the first where a lane arrives, or where it sets the second */
    int knows_rate, rungs; /* what the methods may reuse, until a lane enters a block */
    b2c_pack rung_step;
    b2c_pack *point, *next, *error, *stage[STAGES], *matrices;
    b2c_pack *parameters, *directions; /* the time comes first in each */
} b2c_ode_solver;

/* Each moves the lanes until at least one stops. */
typedef void b2c_ode_method(b2c_ode_solver *ode);
b2c_ode_method b2c_advance_exponentially, b2c_advance_explicitly, b2c_advance_implicitly;

static inline void rates_at(const b2c_ode_solver *ode, const b2c_pack *point, b2c_pack *rates) {
    ode->equations->rates(point, ode->parameters, ode->directions, rates, ode->sensitivities, ode->lane_count);
}

static inline int is_any(const b2c_pack *flags) {
    uint64_t bits = 0;
#pragma GCC unroll 8
    for (int lane = 0; lane < B2C_LANES; lane++) bits |= b2c_to_bits(flags->at[lane]);
    return bits != 0;
}

static inline void clear(b2c_pack *packs, int count) {
    for (int i = 0; i < count; i++)
        EACH_LANE(lane) packs[i].at[lane] = 0;
}

static inline void copy_where(const b2c_pack *restrict flags, b2c_pack *restrict to, const b2c_pack *restrict from,
                              int count) {
    for (int i = 0; i < count; i++)
        EACH_LANE(lane) {
            const double given = from[i].at[lane], old = to[i].at[lane];
            to[i].at[lane] = flags->at[lane] != 0 ? given : old;
        }
}

#endif
