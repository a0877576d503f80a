/* Short runs from several starts, of which the chain goes on from one.
 *
 * A mixture can sit in a poor mode for thousands of iterations, so the best is kept. But if about equally good ones lie
 * far apart, as swapped labels or flipped signs do, even and odd chains take opposite sides. They then disagree unless
 * they can cross, and the run does not pass one mode off as the whole posterior. */
#include "chain/b2c_burn_in.h"

enum { FAR_APART = 6 /* standard deviations */, FEW_CELLS = 12 };
static const double ABOUT_AS_GOOD = 2.5; /* in log density, beyond its noise */

typedef struct {
    double *state;
    double *mean, *variance; /* by watched cell */
    double density, noise;   /* the mean log density, and the variance of that mean */
    double mass;             /* the same with the log of its width added, where that can be judged */
} candidate;

typedef struct {
    b2c_chain *chain;
    int sweeps, judged; /* the last few of its sweeps are judged */
    candidate *all;
    int count;
} contest;

static int is_discrete(const b2c_graph *graph, int cell) {
    return b2c_statement_of(graph, graph->space[B2C_RANDOM].stochastic[cell])->distribution->is_discrete;
}

/* With the discrete cells summed out, if they all can be, since they make it noisy. */
static double log_density(b2c_chain *chain) {
    const b2c_forest *forest = &chain->model->block.forest;
    if (!forest->cells.count || forest->capped.count || chain->model->outside_work) return b2c_log_density(chain);
    return b2c_locate_block(chain) ? b2c_block_density(chain, chain->here.q, NULL) : -INFINITY;
}

/* Welford's running mean and variance, after n numbers before this one. */
static void include(double x, int n, double *mean, double *variance) {
    const double deviation = x - *mean;
    *mean += deviation / (n + 1);
    *variance += (deviation * (x - *mean) - *variance) / (n + 1);
}

static void run(contest *trial) {
    b2c_chain *chain = trial->chain;
    const b2c_model *model = chain->model;
    const b2c_ints *watched = &model->watched;
    candidate *own = &trial->all[trial->count++];
    own->state = B2C_NEW(&chain->window_arena, double, model->unknowns.count);
    own->mean = B2C_NEW(&chain->window_arena, double, watched->count);
    own->variance = B2C_NEW(&chain->window_arena, double, watched->count);
    for (int n = trial->judged - trial->sweeps; n < trial->judged; n++) {
        b2c_check_cancelled(chain);
        b2c_sweep(chain, 1);
        if (n < 0) continue;
        include(log_density(chain), n, &own->density, &own->noise);
        for (int w = 0; w < watched->count; w++)
            include(chain->state.value[watched->at[w]], n, &own->mean[w], &own->variance[w]);
    }
    b2c_save_unknowns(chain, own->state);
    own->noise *= 2.0 / trial->judged; /* successive sweeps are far from independent */
    own->mass = own->density = isfinite(own->density) ? own->density : -INFINITY;
    for (int w = 0; model->unknowns.count <= FEW_CELLS && w < watched->count; w++)
        if (!is_discrete(&model->graph, watched->at[w])) own->mass += 0.5 * log(own->variance[w]);
}

static const candidate *densest(const contest *trial) {
    const candidate *best = trial->all;
    for (int c = 1; c < trial->count; c++)
        if (trial->all[c].density > best->density) best = &trial->all[c];
    return best;
}

static void drop_the_poor(contest *trial) {
    const candidate best = *densest(trial);
    const double margin = ABOUT_AS_GOOD + 2 * sqrt(2 * best.noise);
    int kept = 0;
    for (const candidate *each = trial->all; each != trial->all + trial->count; each++)
        if (each->state == best.state || each->density > best.density - margin || each->mass > best.mass - margin)
            trial->all[kept++] = *each;
    trial->count = kept;
}

/* The candidate that is highest in a watched cell, or for a sign of -1 lowest. */
static const candidate *furthest(const contest *trial, int w, int sign) {
    const candidate *found = trial->all;
    for (int c = 1; c < trial->count; c++)
        if (sign * (trial->all[c].mean[w] - found->mean[w]) > 0) found = &trial->all[c];
    return found;
}

static double separation(const contest *trial, int w) {
    const b2c_model *model = trial->chain->model;
    const candidate *lowest = furthest(trial, w, -1), *highest = furthest(trial, w, 1);
    const double least_variance = is_discrete(&model->graph, model->watched.at[w]) ? 0.01 : 1e-300;
    return (highest->mean[w] - lowest->mean[w]) /
           sqrt(fmax((lowest->variance[w] + highest->variance[w]) / 2, least_variance));
}

/* Chains must part on the same cell, so each takes the first that does nearly as well as any. */
static const candidate *pick(contest *trial) {
    const int count = trial->chain->model->watched.count;
    double widest = 0;
    drop_the_poor(trial);
    for (int w = 0; w < count; w++) widest = fmax(widest, separation(trial, w));
    for (int w = 0; w < count; w++)
        if (separation(trial, w) >= fmax(FAR_APART, widest / 3))
            return furthest(trial, w, trial->chain->number % 2 ? 1 : -1);
    return densest(trial);
}

/* The user's own start gives way only to one that is better beyond doubt. */
static const candidate *pick_unless_given(contest *trial) {
    b2c_chain *chain = trial->chain;
    if (!chain->given) return pick(trial);
    if (!(densest(trial)->density > trial->all->density + 10 + 3 * sqrt(chain->model->unknowns.count)))
        return trial->all;
    b2c_say(&chain->notes, "note: burn-in moved on from the given initial values to a start of much higher density\n");
    return densest(trial);
}

void b2c_choose_start(b2c_chain *chain) {
    const b2c_model *model = chain->model;
    const double work = 3 * model->sweep_work + model->density.work;
    /* Cells that bound one another often start badly, so they get more tries. */
    const int is_tangled = model->graph.has_cycle && model->graph.has_moving_bounds && !chain->given;
    const int is_slow = model->has_discrete || is_tangled;
    const int sweeps = b2c_affordable(B2C_MILLISECOND, work, is_slow ? 15 : 6, is_slow ? 40 : 24);
    const int extra = b2c_leap_work(model) ? b2c_affordable(3 * B2C_MILLISECOND, sweeps * work, 0, 32) : 0;
    const int usual = model->has_discrete ? 8 : chain->given ? 3 : 6, most = is_tangled ? 24 : (int)fmax(usual, extra);
    const int count = b2c_affordable((is_tangled ? 300 : 20) * B2C_MILLISECOND, sweeps * work, 2, most);
    contest trial = {chain, sweeps, sweeps < 9 ? 3 : sweeps / 3, B2C_NEW(&chain->window_arena, candidate, count), 0};
    run(&trial);
    for (int tries = 1; tries < count; tries++)
        if (b2c_find_start(chain, 0, 1) < 0) run(&trial);
    b2c_restore_unknowns(chain, pick_unless_given(&trial)->state);
}
