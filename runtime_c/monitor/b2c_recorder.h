/* What one thread needs in order to record draws. It keeps nothing from one draw to the next. */
#ifndef B2C_RECORDER_H
#define B2C_RECORDER_H

#include "bind/b2c_graph.h"

typedef struct {
    const b2c_graph *graph;
    b2c_rng rng;
    double *low, *high; /* scratch planes, by cell */
} b2c_recorder;

void b2c_init_recorder(b2c_recorder *recorder, const b2c_graph *graph, b2c_arena *arena);

enum { B2C_MARGINAL_STREAM = 0 }; /* for redrawing marginalised cells; monitors use the others */

/* Random numbers that depend only on the draw's key and the stream, and so not on what else is recorded. */
static inline b2c_rng *b2c_recorder_stream(b2c_recorder *recorder, uint64_t key, uint64_t stream) {
    b2c_seed(&recorder->rng, key, stream);
    return &recorder->rng;
}

/* Write one row of the monitor's nodes. In the state, only barren cells change. */
void b2c_record_draw(const b2c_monitor *monitor, b2c_recorder *recorder, b2c_state *state, uint64_t key, double *row);

#endif
