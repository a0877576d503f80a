/* What the runtime offers. A model's library exports each of these under the model's own name. */
#ifndef B2C_H
#define B2C_H

#include "b2c_types.h"

typedef struct b2c_program b2c_program; /* the generated description of one model */

/* Check the data against the model and build its tables. The seed serves only a `data { }` block that draws.
 * `options` is NULL, or choices of update separated by semicolons: "gibbs" for single-site updates alone, or
 * "NAME=KIND[:SCALE]" with KIND one of conjugate, enumeration, ars, metropolis, slice and gradient. */
b2c_status b2c_bind(const b2c_program *program, const b2c_array *data, int count, const char *options, uint64_t seed,
                    b2c_model **model, b2c_error *error);

/* Free a model, after its monitors and chains. */
void b2c_free_model(b2c_model *model);

/* Describe the variable with this number, from 0. Returns 0 when there is none. */
int b2c_describe(const b2c_model *model, int number, b2c_variable *variable);

/* Remarks on the data, a line each; possibly empty. The model owns the text. */
const char *b2c_notes(const b2c_model *model);

/* How each unknown is updated, and why. The model owns the text. */
const char *b2c_explain(const b2c_model *model);

/* Choose nodes to record, by names such as "alpha", "Y[26,2]", "Y[26,]", "b[2:4]" and "deviance". For a `~` variable,
 * "deviance(y)" is each observed cell's share of the deviance, and "replicate(y)" a fresh draw of each. Undefined
 * cells and repeats are left out. */
b2c_status b2c_select(const b2c_model *model, const char *const *names, int count, b2c_monitor **monitor,
                      b2c_error *error);

/* The nodes of a monitor, in the order in which they are recorded. The monitor owns them. */
int64_t b2c_nodes(const b2c_monitor *monitor, const b2c_node **nodes);

void b2c_free_monitor(b2c_monitor *monitor);

/* Make a chain at a legal state; inits may give any unknown cells, or none. Chains with one seed and different
 * numbers, from 0, have independent streams. */
b2c_status b2c_start(const b2c_model *model, const b2c_array *inits, int count, uint64_t seed, int number,
                     b2c_chain **chain, b2c_error *error);

/* Burn in and tune, once, before drawing. A negative count lets the chain choose its own. */
b2c_status b2c_adapt(b2c_chain *chain, int64_t iterations, b2c_error *error);

/* Run draws * thin iterations and write a row of the monitor's nodes for each draw. With a NULL monitor nothing is
 * written. How the draws are split between calls never changes them. Allocates nothing. */
b2c_status b2c_draw(b2c_chain *chain, const b2c_monitor *monitor, int64_t draws, int64_t thin, double *rows,
                    b2c_error *error);

/* Write one row of the monitor's nodes at the chain's present state, without moving it. */
void b2c_read(b2c_chain *chain, const b2c_monitor *monitor, double *row);

/* Put these values in the unknown cells as they are, skipping NaN and other cells, and recompute the logical nodes. */
b2c_status b2c_set(b2c_chain *chain, const b2c_array *values, int count, b2c_error *error);

/* The iterations run so far, burn-in included. Any thread may ask. */
int64_t b2c_iterations(const b2c_chain *chain);

/* Make the running or next call to adapt or draw return B2C_CANCELLED soon. Any thread may call it. */
void b2c_cancel(b2c_chain *chain);

/* What happened in the chain, a line each. Lines that start with "note: " are for the user's attention (a repaired
 * start, parameters out of range); the others give the updates chosen, acceptance rates and divergences. The chain
 * owns the text until the next call. */
const char *b2c_report(b2c_chain *chain);

void b2c_free_chain(b2c_chain *chain);

#endif
