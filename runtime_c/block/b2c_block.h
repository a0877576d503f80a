/* The moves of the continuous cells together, and what they share. */
#ifndef B2C_BLOCK_H
#define B2C_BLOCK_H

#include "b2c_chain.h"

/* coordinates.c: between the block's coordinates and its cells, or their free coordinates. */
double b2c_constrain(b2c_chain *chain, const double *q, double *x); /* returns the log Jacobian */
void b2c_pull_back(b2c_chain *chain, double *gradient);             /* after b2c_constrain */
void b2c_unconstrain(b2c_chain *chain, double *x);
void b2c_fit_bend(b2c_chain *chain, int bounded_cell, double mean, double sd, double skewness);

/* block.c: these leave the chain's cells at q. */
void b2c_place_block(b2c_chain *chain, const double *q);
double b2c_block_density(b2c_chain *chain, const double *q, double *gradient /* or NULL */);
void b2c_block_gradient(b2c_chain *chain, const double *q, double *gradient);
double b2c_finish_density(b2c_chain *chain); /* just after b2c_block_gradient: the density there */
void b2c_find_pulls(b2c_chain *chain);  /* likewise: the adjoints, less the terms that tie a spatial field together */
int b2c_locate_block(b2c_chain *chain); /* here.q from the cells; returns 0 if they are on a boundary */

/* forest.c */
double b2c_sum_forest(b2c_chain *chain);
void b2c_forest_gradient(b2c_chain *chain); /* after b2c_sum_forest */
void b2c_redraw_forest(b2c_chain *chain, b2c_rng *rng);

/* metric.c. The fit takes `count` rows of coordinates and of gradients, and destroys them. */
void b2c_make_metric(b2c_chain *chain);
void b2c_fit_metric(b2c_chain *chain, b2c_arena *scratch, double *q, double *gradient, int count);
void b2c_apply_covariance(b2c_chain *chain, const double *gradient, double *result);
double b2c_draw_from_metric(b2c_chain *chain, double *result);  /* returns the squared length of the normals used */
double b2c_squared_distance(b2c_chain *chain, const double *q); /* from the mean, when all coordinates are shared */

/* glide.c and jump.c: each returns its probability of acceptance. */
double b2c_glide(b2c_chain *chain);
double b2c_jump(b2c_chain *chain);
double b2c_weight_here(b2c_chain *chain);     /* the log of the posterior over the independence proposal */
double b2c_weight_proposed(b2c_chain *chain); /* the same at a fresh proposal, chain->there.q */
void b2c_carry(b2c_chain *chain);             /* carry.c */
void b2c_learn_duration(b2c_chain *chain);

#endif
