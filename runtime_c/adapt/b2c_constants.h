/* Every constant that the search for a start and the tuning of a chain depend on. None can change a posterior.
 * Work is counted in additions, from the compiler's estimates, and never timed, so a seed fixes the draws. */
#ifndef B2C_CONSTANTS_H
#define B2C_CONSTANTS_H

#define B2C_MILLISECOND 3e6 /* of work, roughly: a cost that no user would notice, and the unit of the budgets below */

/* ---- A legal state (init/prior.c, init/repair.c) ---- */

enum {
    B2C_START_ATTEMPTS = 8,    /* before a model is refused; the likelier styles of start get two turns */
    B2C_START_STYLES = 5,      /* two from modest values, one from the priors' medians, and two from their draws */
    B2C_PRIOR_DRAWS = 7,       /* to judge how vague a prior is; odd, so that they have a median */
    B2C_REPAIR_PROPOSALS = 12, /* for one cell of a failing row: each kind of proposal twice */
    B2C_REPAIR_EFFORT = 60,    /* rows evaluated for each node, with no progress, before a repair gives up */
    B2C_SMALL_MODEL = 7000     /* nodes: a smaller model may have the effort of one this large */
};
#define B2C_MODEST_RANGE 4.0 /* a prior wider than this is vague: logits and logs beyond it make densities underflow */
#define B2C_PLAUSIBLE 4.0    /* in log density: how far below its median a prior may put a modest value */
#define B2C_WIDEST_STEP 1e3  /* a repair's steps run from the reciprocal of this to it, since no scale is known */
#define B2C_KEEP_GIVEN 100.0 /* the odds against changing a cell that the user gave */

/* ---- A start that the data suggest (init/ascent.c) ---- */

enum {
    B2C_MOST_CLIMBING_STEPS = 60, /* enough for a regression whose covariates are far from 0 */
    B2C_LINE_RATIO = 4,           /* between the steps that a line search tries */
    B2C_CLIMB_MEMORY = 10         /* steps from which the curvature is judged; more seldom helps */
};
#define B2C_FARTHEST_LOG 25.0 /* the likelihood alone can rise for ever, so a bounded cell's log or logit stops here */

/* ---- The choice among starts (init/halving.c) ---- */

enum {
    B2C_MOST_STARTS = 32,  /* a basin that draws a tenth of all starts is then missed by 1 chain in 30 */
    B2C_FEWEST_SWEEPS = 6, /* of each start: the later half are judged, and a spread needs three */
    B2C_MOST_SWEEPS = 200, /* in one round, by which a mode's mean and spread are known well enough to jump to it */
    B2C_FAR_APART = 6      /* standard deviations between two starts that are in different modes */
};
#define B2C_ROUND_WORK (6 * B2C_MILLISECOND) /* for the first round; the later ones have twice this between them */
#define B2C_NEGLIGIBLE_MASS 7.0 /* in log mass: a thousandth, which an effective size of 400 could not show */
#define B2C_NOISE_MARGIN 3.0    /* standard errors by which a difference in log mass must be clear */

/* ---- Warm-up (adapt/) ---- */

enum {
    B2C_LEAST_TO_TUNE = 400,   /* iterations: a shorter burn-in has no room for the windows, and only sweeps */
    B2C_SETTLING_WINDOWS = 3,  /* of sweeps, at most, before any move is tuned; gradient moves climb faster */
    B2C_FIRST_WINDOW = 25,     /* iterations, and then twice as many each time, as in Stan */
    B2C_SHORTEST_TRIAL = 150,  /* iterations from which an autocorrelation can be had to about 0.1 */
    B2C_LONGEST_WINDOW = 3200, /* beyond which the fit no longer improves, since a window keeps 800 states */
    B2C_MOST_WINDOWS = 14,     /* of one move, should the log density never stop rising */
    B2C_TRIAL_TIMES = 30,      /* autocorrelation times in a window, for one to be known to about a third */
    B2C_MIXED_TIMES = 10,      /* and for the window to count as having mixed at all */
    B2C_MOST_WATCHED = 48,     /* cells by which mixing is judged: the worst of more would be mostly noise */
    B2C_WATCHED_PEERS = 8      /* of many cells that have equally many factors */
};
#define B2C_WINDOW_WORK (150 * B2C_MILLISECOND) /* a window this dear is the last, however poorly it mixed */
#define B2C_TUNING_WORK (500 * B2C_MILLISECOND) /* after so much in all, a move that mixes is good enough */
#define B2C_HIDDEN_TAILS                                                                                               \
    2.0 /* by which a window understates the time of any move but HMC at its best, whose rare excursions are long */
#define B2C_CLEAR_CORRELATION 0.15 /* beyond noise: a smaller one at a long lag would overstate the time */
#define B2C_CLEAR_GAIN 1.5 /* by which a mixture must beat its best part: two estimates of a time can differ so much */
#define B2C_GAIN_OF_A_FIT 4.0 /* the most that more windows are likely to gain, once one is long enough to judge */
#define B2C_FLOOR 0.04        /* of the work, for each move that is tuned: it covers corners that no window met */
#define B2C_STIFF_RATE 0.003  /* of divergences, at which the baseline's floor is raised to... */
#define B2C_STIFF_FLOOR 0.3   /* ...this, since only sweeps enter and leave the corner where they occur */

#endif
