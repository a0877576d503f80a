/* States from several windows, in proportion to the work of each. */
#include <string.h>

#include "adapt/b2c_adapt.h"

/* Evenly spaced, and ending with the last. It may thin a window in place. */
static void copy_states(const b2c_window *from, int count, double *to) {
    for (int n = 0; n < count; n++)
        memmove(to + (size_t)n * (size_t)from->width, b2c_state_at(from, (n + 1) * from->stored / count - 1),
                (size_t)from->width * sizeof *to);
}

/* A window that is stuck where steps are dear must not crowd out the rest, so none takes more than half. */
void b2c_add_to_pool(b2c_pool *pool, const b2c_window *window, int replaces, b2c_arena *arena) {
    b2c_window *kept = &pool->kept;
    const int room = b2c_room_for_states(window->width);
    const double work = window->length * window->work;
    if (replaces) kept->stored = 0, pool->work = 0;
    if (!kept->states) kept->states = B2C_NEW(arena, double, (size_t)room *(size_t)(kept->width = window->width));
    const double share = kept->stored ? fmin(0.5, work / (pool->work + work)) : 1;
    const int added = (int)fmin(window->stored, ceil(share * fmin(room, kept->stored + window->stored)));
    const int staying = (int)fmin(kept->stored, room - added);
    copy_states(kept, staying, kept->states);
    copy_states(window, added, b2c_state_at(kept, staying));
    kept->stored = staying + added;
    pool->work += work;
}
