/* What the runtime offers. A model's library exports each function under the model's own name, and lists them all, in
 * this order, in the table that NAME_functions gives. To add one, declare it at the end: nothing else needs an edit. */
#ifndef B2C_H
#define B2C_H

#include "b2c_types.h"

#if defined(__FAST_MATH__) || defined(__ASSOCIATIVE_MATH__) || (defined(__FINITE_MATH_ONLY__) && __FINITE_MATH_ONLY__)
#error "bugs2c needs NaN, infinity and IEEE rounding: compile without -ffast-math, -Ofast and their parts"
#endif

typedef struct b2c_program b2c_program; /* the generated description of one model */

/* Describe the model's variable with this number, from 0, with no need of data. Returns 0 when there is none. */
int b2c_list(const b2c_program *program, int number, b2c_name *name);

/* Check the data against the model and build its tables. The seed serves only a `data { }` block that draws.
 * `options` is NULL, or choices of update separated by semicolons: "gibbs" for single-site updates alone, or
 * "NAME=KIND[:SCALE]" with KIND one of conjugate, enumeration, ars, metropolis, slice and gradient. */
b2c_status b2c_bind(const b2c_program *program, const b2c_array *data, int count, const char *options, uint64_t seed,
                    b2c_model **model, b2c_error *error);

/* Free a model, after its monitors, chains and densities. */
void b2c_free_model(b2c_model *model);

/* Describe the variable with this number, from 0. Returns 0 when there is none. */
int b2c_describe(const b2c_model *model, int number, b2c_variable *variable);

/* Remarks on the data, a line each; possibly empty. The model owns the text. */
const char *b2c_notes(const b2c_model *model);

/* How each unknown is updated, and why. The model owns the text. */
const char *b2c_explain(const b2c_model *model);

/* Choose nodes to record, by names such as "alpha", "Y[26,2]", "Y[26,]", "b[2:4]" and "deviance". For a `~` variable,
 * "deviance(y)" is each observation's share of the deviance, "replicate(y)" a fresh draw of each cell, and
 * "unobserved(y)" the cells that are not data. Undefined cells and repeats are left out. */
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

/* The work of one iteration as the chain is tuned, in additions: a rough count that no clock affects. */
double b2c_work(const b2c_chain *chain);

/* Have adapt and draw call `progress`, on their own thread, every `period` iterations; NULL stops that. It never
 * changes the draws, and is not saved with the chain. */
void b2c_watch(b2c_chain *chain, b2c_progress progress, void *context, int64_t period);

/* Make the running or next call to adapt or draw return B2C_CANCELLED soon. Any thread may call it. */
void b2c_cancel(b2c_chain *chain);

/* What happened in the chain, a line each. Lines that start with "note: " are for the user's attention (a repaired
 * start, parameters out of range); the others give the updates chosen, acceptance rates and divergences. The chain
 * owns the text until the next call. */
const char *b2c_report(b2c_chain *chain);

/* Write all that a chain is, tuning and random streams included, if it fits in `room` bytes. Returns the size that it
 * needs. Ask with NULL and 0 first; the size changes as the chain moves. */
size_t b2c_save(const b2c_chain *chain, void *bytes, size_t room);

/* Make a chain that goes on exactly as the saved one would have, in this process or another. Bytes that are damaged, or
 * from another model, other data or other options, are refused. They are not checked against forgery. */
b2c_status b2c_restore(const b2c_model *model, const void *bytes, size_t size, b2c_chain **chain, b2c_error *error);

void b2c_free_chain(b2c_chain *chain);

/* The posterior as a function of unconstrained coordinates, one for each continuous unknown cell that the data bear on:
 * the cell itself, the log of its distance from its one bound, or the logit of its place between two. A probability
 * vector is the softmax of its coordinates. Discrete cells are marginalised. A model with no such density is refused. */
b2c_status b2c_open_density(const b2c_model *model, b2c_density **density, b2c_error *error);

/* The cell of each coordinate, and their count. The density owns them. */
int64_t b2c_coordinates(const b2c_density *density, const b2c_node **nodes);

/* The log density up to a constant, or -INFINITY; `gradient` may be NULL. With `has_jacobian` it is the density of the
 * coordinates, for a sampler; without, that of the natural values, whose maximum is their mode. Allocates nothing. */
double b2c_evaluate(b2c_density *density, const double *point, int has_jacobian, double *gradient);

/* The natural value of each coordinate's cell. */
void b2c_to_natural(b2c_density *density, const double *point, double *values);

/* The way back. NaN, or NULL for all, stands for a value from one legal start. A value that is not strictly inside its
 * range gives a coordinate that is not finite. */
void b2c_from_natural(b2c_density *density, const double *values, double *point);

/* Write one row of a monitor's nodes at this point. Cells with no coordinate are drawn, given those with one. */
void b2c_read_at(b2c_density *density, const double *point, const b2c_monitor *monitor, double *row);

void b2c_free_density(b2c_density *density);

/* B2C_OK, or B2C_WRONG_CPU if this processor lacks instructions that the library uses. Binding checks this too. */
b2c_status b2c_check_cpu(b2c_error *error);

/* Adapt several chains together, as b2c_confer describes, or draw from them in turn, stopping at the first failure; `rows`
 * has a place for each. A caller with an interpreter lock then gives it up once, and not for each chain. */
b2c_status b2c_adapt_each(b2c_chain *const *chains, int count, int64_t iterations, b2c_error *error);
b2c_status b2c_draw_each(b2c_chain *const *chains, int count, const b2c_monitor *monitor, int64_t draws, int64_t thin,
                         double *const *rows, b2c_error *error);

/* A line of the model's text, from 0, with its line end; NULL past the last. */
const char *b2c_stored_line(int number);

/* The data that the model file named or held, and their count. Binding uses each unless given an array of its name. */
int b2c_stored_data(const b2c_array **data);

/* One of the sets of initial values that the model file named or held, from 0, and its count; -1 past the last.
 * A chain started with NULL inits takes these sets in turn. To use none, pass any other pointer and a count of 0. */
int b2c_stored_inits(int set, const b2c_array **inits);

/* List a model's factors, for analyses of its draws. Children are listed for each unknown that at most
 * `most_children` nodes depend on. */
b2c_status b2c_open_factors(const b2c_model *model, int most_children, b2c_factors **factors, b2c_error *error);

/* Free the list, after its evaluators and before its model. */
void b2c_free_factors(b2c_factors *factors);

/* Make an evaluator of these factors' log densities, with all constants. */
b2c_status b2c_open_evaluator(const b2c_factors *factors, const int *chosen, int count, b2c_evaluator **evaluator,
                              b2c_error *error);

/* Make an evaluator of the nodes that b2c_select would give for these names. The unknowns that have a cell at one of
 * the `given` addresses are inputs, and all the others are drawn from their priors. */
b2c_status b2c_open_predictor(const b2c_factors *factors, const int *given, int given_count, const char *const *names,
                              int count, b2c_evaluator **evaluator, b2c_error *error);

/* The addresses of the unknown cells that an evaluator reads, in rising order, and their count. It owns them. */
int b2c_inputs(const b2c_evaluator *evaluator, const int **cells);

/* Write a row of results for each of `count` rows of inputs. The random numbers of row r depend only on key + r. */
void b2c_evaluate_rows(b2c_evaluator *evaluator, const double *inputs, int64_t count, uint64_t key, double *rows);

void b2c_free_evaluator(b2c_evaluator *evaluator);

/* What b2c_explain says, as data, and the count of its entries. The model owns them. */
int b2c_plan(const b2c_model *model, const b2c_plan_entry **entries);

/* What b2c_report says, as data, with a trace of the log density. It never changes the draws. The chain owns the lists
 * until it is next used. */
b2c_status b2c_diagnose(b2c_chain *chain, b2c_diagnostics *diagnostics, b2c_error *error);

/* One move's statistics in words, cut to fit in `room` bytes. Returns the length. */
int b2c_describe_move(const b2c_move_statistics *move, char *line, int room);

/* Make a chain for new values of the data from one that is tuned, in place of b2c_start and b2c_adapt and for less.
 * `model` is bound to the new data. The old chain is left as it was. The new one goes on from its position with its
 * moves, refitted briefly, and makes no search for other modes. B2C_BAD_INPUT says why it cannot: other cells are
 * unknown, other moves are needed, or there were several modes. Start a new chain then. */
b2c_status b2c_carry_over(const b2c_model *model, const b2c_chain *tuned, uint64_t seed, b2c_chain **chain,
                          b2c_error *error);

/* Let the chain use up to this many threads, its caller's included; at first it has one. The draws are the same with any
 * number. The others are started, and given memory, when there is first a sum large enough to share, so a small model
 * has none. Any thread may call this. A count of 0, from the chain's own thread, ends them, as freeing the chain does;
 * do that before a fork. */
void b2c_use_threads(b2c_chain *chain, int count);

/* Do the next part of what b2c_adapt would, which is to call this with the same count until the chain is adapted. Between
 * calls the chain can be saved, for the same library to restore. */
b2c_status b2c_adapt_a_stage(b2c_chain *chain, int64_t iterations, b2c_error *error);
int b2c_is_adapted(const b2c_chain *chain);

/* Let the chains of one model share their burn-in. After this, b2c_adapt also returns when a chain is waiting for the
 * others. So call this, adapt each chain that is neither adapted nor waiting, on any threads, and do both again until all
 * are adapted. A waiting chain that is told to adapt goes on alone. */
b2c_status b2c_confer(b2c_chain *const *chains, int count, b2c_error *error);
int b2c_is_waiting(const b2c_chain *chain);

#endif
