/* A chain's life, from its start to each iteration. */
#ifndef B2C_LIFE_H
#define B2C_LIFE_H

#include "block/b2c_block.h"
#include "sweep/b2c_sweep.h"

/* chain.c */
void b2c_equip_chain(b2c_chain *chain, const b2c_model *model); /* from all zeros; it must not draw */
void b2c_begin_drawing(b2c_chain *chain);

/* Run `job` on a new chain of all zeros, and give the chain, or else free it and say why. */
b2c_status b2c_make_chain(void (*job)(b2c_chain *chain, const void *context), const void *context, b2c_chain **result,
                          b2c_error *error);

/* iteration.c */
void b2c_check_cancelled(b2c_chain *chain); /* jumps to chain->on_error if it is */
void b2c_iterate(b2c_chain *chain);
double b2c_glide_work(const b2c_chain *chain);
double b2c_set_mode(b2c_chain *chain, b2c_mode mode); /* returns the work of an iteration */

/* How many times this work fits in the budget, within limits. */
static inline int b2c_affordable(double budget, double work, int least, int most) {
    return (int)fmax(least, fmin(most, budget / work));
}

/* start.c and repair.c. Both return -1, or a node that cannot be satisfied. */
int b2c_find_start(b2c_chain *chain, int uses_given, int attempts);
int b2c_repair(b2c_chain *chain, b2c_arena *scratch, int uses_given);
void b2c_draw_tamed(b2c_chain *chain, int node, double *spare);
void b2c_update_bounds(b2c_chain *chain, int node);
double *b2c_read_inits(b2c_chain *chain, const b2c_array *inits, int count, int is_start);

#endif
