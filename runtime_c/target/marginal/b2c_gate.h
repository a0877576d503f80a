/* The marginal likelihood is an arithmetic circuit on the log scale (Darwiche 2003), so nothing in it can underflow.
 * Each gate takes one cell out: its inputs are sums of the model's terms and of other gates, one for each of a few
 * values of the cell, and its output is the log of the sum or integral over that cell. */
#ifndef B2C_GATE_H
#define B2C_GATE_H

#include "plan/b2c_model.h"

/* Gates of one type and shape, in vector lanes. Row k of each array begins at k * stride. */
typedef struct {
    int count, stride, input_count, parameter_count;
    const double *input, *parameter;
    double *output;
    double *partial; /* of the output by each input. For a choice it is the same memory as the input */
} b2c_gates;

enum { B2C_MOST_INPUTS = 5 }; /* of a closed form */

/* Which of a cell's rows an input of a closed form sums, and at what value of the cell. */
typedef struct {
    double value;
    int has_prior, has_children;
} b2c_probe;

typedef struct {
    const char *name;

    /* Returns the work done, or -1 if the result is out of its reach. */
    double (*evaluate)(const b2c_gates *gates, int wants_partials);

    /* The rest is for closed forms. The blanket is the site's own. */
    int (*applies)(const b2c_blanket *blanket, const b2c_site *site, int cell);

    /* Fill in the inputs, and return how many there are. Any fixed numbers that a gate needs go in `parameters`. */
    int (*prepare)(const b2c_blanket *blanket, int cell, b2c_probe *inputs, b2c_doubles *parameters);

    /* A value for each gate, from its cell's conditional distribution, after `evaluate`. */
    void (*draw)(const b2c_gates *gates, b2c_rng *rng, double *values);
    double reach;          /* how far above its first input's value the cell may lie */
    int first_prior_input; /* the inputs from this one on hold the prior, and so take on whatever follows the cell */
} b2c_gate_type;

/* A cell with a list of values has an input for each; the partials are then their probabilities. */
extern const b2c_gate_type b2c_choice_gate;
extern const b2c_gate_type b2c_series_gate, b2c_beta_gate, b2c_gamma_gate;

#endif
