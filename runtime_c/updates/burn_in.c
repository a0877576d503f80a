/* Burn-in: find the posterior, tune each way of moving, and keep the one that gives most effective draws for its work.
 * Every choice counts work and never time, so that a seed fixes the draws. */
#include <string.h>

#include "updates/b2c_chain.h"
#include "updates/b2c_window.h"

enum {
    MILLISECOND = 3000000,    /* of work, roughly */
    COSTLY = 2 * MILLISECOND, /* for one iteration: so much data make the posterior nearly normal, and quick to fit */
    LEAST_TO_TUNE_BLOCK = 400,
    STICKY_TIME = 10,
    MARKS = 12
};
static const double TARGET_ACCEPTANCE = 0.86;

typedef struct {
    b2c_chain *chain;
    const b2c_model *model;
    int64_t left;
    b2c_window window;
    b2c_yardstick *yardsticks;
    double time; /* iterations for an effective draw, in the last trial */
    int holds_duration;
} burning;

static int affordable(double budget, double work, int least, int most) {
    return (int)fmax(least, fmin(most, budget / work));
}

static int take(burning *burn, int wanted) {
    const int granted = (int)(burn->left < wanted ? burn->left : wanted);
    burn->left -= granted;
    return granted;
}

static double glide_work(const b2c_chain *chain) {
    const double steps = fmin(fmax(chain->duration / chain->step, 1), chain->most_steps);
    return 120 + 6.0 * chain->model->block.size + chain->model->block.deferred.work +
           (steps + 0.3) * (chain->model->block.gradient_work + chain->metric.work);
}

static double jump_work(const b2c_chain *chain) {
    return 180 + 6.0 * chain->model->block.size + chain->model->block.energy_work + chain->metric.work;
}

/* Other moves are mixed in for the tails and corners that the main one serves badly, at a small share of the work. */
static double set_mode(b2c_chain *chain, b2c_mode mode) {
    const b2c_model *model = chain->model;
    const b2c_block_plan *block = &model->block;
    const double redraw = block->forest.density.work + block->forest.work + 15.0 * block->forest.cells.count;
    const double resume =
        block->release.work + redraw + (mode == B2C_JUMPING ? block->energy_work : block->gradient_work);
    chain->mode = mode;
    const double main_work = mode == B2C_SWEEPING  ? model->sweep_work
                             : mode == B2C_JUMPING ? jump_work(chain)
                                                   : glide_work(chain);
    if (chain->carry_period)
        chain->carry_period = affordable(block->carry_work, main_work + model->outside_work, 1, 1000);
    if (mode == B2C_SWEEPING) return main_work + 20;
    const double work = main_work + (model->outside_work ? model->outside_work + resume : 0);
    const double rest_of_sweep = model->sweep_work - model->outside_work + (model->outside_work ? 0 : resume);
    chain->sweep_period = affordable((chain->is_stiff ? 2 : 16) * rest_of_sweep, work,
                                     model->outside_work || chain->is_stiff ? 1 : 4, 100000);
    chain->glide_period =
        affordable(10 * (glide_work(chain) + block->gradient_work + block->energy_work), work, 4, 100000);
    return chain->block_work = work * (mode == B2C_JUMPING ? 1.1 : 1) + rest_of_sweep / chain->sweep_period;
}

/* Run, recording draws in the window. Returns whether the log density was still rising. */
static int run_window(burning *burn, int iterations, int tunes_step) {
    b2c_chain *chain = burn->chain;
    double marks[MARKS] = {0}, halves[2] = {0, 0}, scatter = 0, log_step_sum = 0;
    iterations = take(burn, iterations);
    b2c_open_window(&burn->window, chain, iterations);
    for (int k = 0; k < iterations; k++) {
        const b2c_tally before = chain->glides;
        b2c_iterate(chain);
        b2c_record(&burn->window, chain, k);
        if ((k + 1) * MARKS / iterations > k * MARKS / iterations)
            marks[k * MARKS / iterations] =
                chain->mode == B2C_SWEEPING ? b2c_log_density(chain) : chain->here.log_density;
        if (!tunes_step) continue;
        const double excess = chain->glides.accepted - before.accepted - TARGET_ACCEPTANCE;
        if (chain->glides.tried > before.tried)
            chain->step = fmin(1.6, chain->step * exp(2.5 / pow(k + 4, 0.75) * excess));
        log_step_sum += 2 * k >= iterations ? log(chain->step) : 0;
        if (!burn->holds_duration && (k % 40 == 39 || (k == iterations - 1 && k < 39))) b2c_learn_duration(chain);
    }
    if (tunes_step && iterations > 1) chain->step = exp(log_step_sum / (iterations / 2));
    for (int m = 0; m < MARKS; m++) halves[2 * m / MARKS] += marks[m] / (MARKS / 2);
    for (int m = MARKS / 2 + 1; m < MARKS; m++) scatter += b2c_square(marks[m] - marks[m - 1]) / MARKS;
    return iterations >= MARKS && halves[1] - halves[0] > 1 + 2 * sqrt(scatter);
}

/* A few coordinates that all have the dense metric are fitted by a few hundred draws, however cheap more would be. */
static int worthwhile(const burning *burn, int most) {
    const b2c_block_plan *block = &burn->model->block;
    if (block->size != block->shared_count || burn->model->outside_work) return most;
    return (int)fmin(most, 100.0 * block->size * fmax(1, burn->time - 1));
}

/* The work for one effective draw of the worst watched cell. A short trial flatters a slow sampler, so one that glides
 * is repeated at greater length until it can be judged, or is known to cost more than its rival. */
static double trial(burning *burn, b2c_mode mode, double rival) {
    b2c_chain *chain = burn->chain;
    const double work = set_mode(chain, mode),
                 budget = (mode == B2C_SWEEPING && burn->time > 10 ? 20 : 4) * MILLISECOND;
    int length =
        affordable(budget, work, work > COSTLY ? 80 : 150, mode == B2C_SWEEPING ? 5000 : 2 * worthwhile(burn, 2500));
    for (;; length *= 3) {
        const int64_t divergences = chain->divergences;
        run_window(burn, length, 0);
        const double time = burn->time = b2c_worst_autocorrelation_time(&burn->window, chain, burn->yardsticks);
        const double cost = work * time * (1 + 20 * time / burn->window.length);
        if (mode != B2C_GLIDING) return cost;
        chain->is_stiff = 300 * (chain->divergences - divergences) > burn->window.length;
        const int can_repeat = length < 1500 && length * work < 200.0 * MILLISECOND && burn->left > 6 * length;
        if (30 * time < length || work * time > rival || !can_repeat) return cost;
    }
}

/* Short runs from several starts, keeping the best: mixtures can sit in a poor mode for thousands of iterations.
 * The user's own start gives way only to one that is better beyond doubt. */
static void choose_start(burning *burn) {
    b2c_chain *chain = burn->chain;
    const b2c_model *model = burn->model;
    const double work = 3 * model->sweep_work + model->density.work;
    /* Cells that bound one another often start badly, and all chains must not be left in one trap. */
    const int is_tangled = model->graph.has_cycle && model->graph.has_moving_bounds && !chain->given;
    const int sweeps = affordable(MILLISECOND, work, model->has_discrete || is_tangled ? 15 : 6, 40);
    const int count = affordable((is_tangled ? 300 : 20) * MILLISECOND, sweeps * work, 2,
                                 is_tangled            ? 24
                                 : model->has_discrete ? 8
                                                       : 3);
    double *kept = B2C_NEW(&chain->window_pool, double, model->unknowns.count), best = -INFINITY;
    int winner = 0;
    for (int candidate = 0; candidate < count; candidate++) {
        double score = candidate == 0 && chain->given ? 10 + 3 * sqrt(model->unknowns.count) : 0;
        chain->starts_wide = candidate > 0;
        if (candidate && b2c_find_start(chain, 0, 1) >= 0) continue;
        for (int k = 0; k < sweeps; k++) {
            b2c_check_cancelled(chain);
            b2c_sweep(chain, 1);
            score += k >= sweeps - 3 ? b2c_log_density(chain) / 3 : 0;
        }
        if (candidate && !(score > best)) continue;
        best = isnan(score) ? -INFINITY : score, winner = candidate;
        b2c_save_unknowns(chain, kept);
    }
    b2c_restore_unknowns(chain, kept);
    if (winner && chain->given)
        b2c_say(&chain->notes,
                "note: burn-in moved on from the given initial values to a start of much higher density\n");
}

/* Returns 0 if the gradient is no guide here. */
static int tune_gliding(burning *burn) {
    b2c_chain *chain = burn->chain;
    const int shared = burn->model->block.shared_count;
    chain->step = 0.5 / pow(burn->model->block.size, 0.25);
    chain->duration = 1.5;
    for (int round = 0, length = 25, is_last = 0; !is_last && burn->left > 2 * length; round++) {
        b2c_fit_block(&burn->window, chain);
        chain->most_steps = round < 2 ? 12 : round < 4 ? 48 : 256;
        set_mode(chain, B2C_GLIDING);
        const int is_rising = run_window(burn, length, 1);
        const int is_poor =
            chain->duration / chain->step > 24 && length < 800 && length * glide_work(chain) < 300.0 * MILLISECOND;
        const int least = glide_work(chain) > COSTLY ? shared + 70 : 3 * shared + 120;
        is_last =
            round >= 30 || (!is_rising && !is_poor &&
                            length >= affordable(2 * MILLISECOND, glide_work(chain), least, worthwhile(burn, 1600)));
        if (!is_rising || round % 3 == 2) length = length < 1600 ? 2 * length : length;
        if (round >= 6 && chain->step < 2e-3) return 0;
    }
    chain->most_steps = 256;
    return 1;
}

static void refit(burning *burn, int least) {
    b2c_fit_block(&burn->window, burn->chain);
    set_mode(burn->chain, B2C_GLIDING);
    run_window(burn, affordable(2 * MILLISECOND, glide_work(burn->chain), least, worthwhile(burn, 800)), 1);
}

/* Paths turn back first in the quick directions, which can hide slow ones. So while mixing is poor, try longer paths:
 * along a slow direction, twice the length goes four times as far. Returns the cost of an effective draw. */
static double lengthen_paths(burning *burn, double rival) {
    b2c_chain *chain = burn->chain;
    double cost = trial(burn, B2C_GLIDING, rival);
    burn->holds_duration = 1;
    for (int round = 0;
         round < 4 && burn->time > 5 && chain->duration < 0.5 * chain->most_steps * chain->step && burn->left > 400;
         round++) {
        const double shorter = chain->duration;
        const int is_too_slow_to_judge =
            6 * burn->time > burn->window.length && !burn->model->outside_work && shorter < 10 * chain->step;
        chain->duration *= fmin(3, sqrt(burn->time / 1.5));
        if (burn->time > 12) refit(burn, 100);
        const double longer_cost = trial(burn, B2C_GLIDING, fmin(cost, rival));
        if (longer_cost > 1.1 * cost && !is_too_slow_to_judge) {
            chain->duration = shorter;
            break;
        }
        cost = longer_cost;
    }
    return cost;
}

/* Non-centring misleads where one cell cannot sum up what lies beyond it, as in a second-order walk. */
static double try_centring(burning *burn, double cost) {
    b2c_chain *chain = burn->chain;
    const double duration = chain->duration, step = chain->step;
    if (!burn->model->block.non_centred.count || burn->time * duration < fmax(20, 80 * step) || burn->left < 1000)
        return cost;
    chain->is_centred = 1;
    chain->duration = 2;
    for (int round = 0; round < 3; round++) refit(burn, 150);
    const double centred_cost = lengthen_paths(burn, cost);
    if (centred_cost < cost) return centred_cost;
    chain->is_centred = 0;
    chain->duration = duration;
    chain->step = step;
    for (int round = 0; round < 2; round++) refit(burn, 150);
    return cost;
}

static int may_jump(const b2c_model *model) {
    return model->block.size == model->block.shared_count && model->block.size <= B2C_MOST_JUMPING;
}

/* Returns the least cost of an effective draw, and leaves the best tail set. */
static double try_jumping(burning *burn) {
    static const double tails[] = {8, 40};
    b2c_chain *chain = burn->chain;
    const double coupling = burn->model->outside_work ? fmax(1, burn->time / 2) : 1;
    double least = INFINITY, best_tail = 0;
    for (int k = 0; k < 2; k++) {
        chain->tail = tails[k];
        const double work = set_mode(chain, B2C_JUMPING), time = b2c_jumping_time(&burn->window, chain);
        if (time < fmin(STICKY_TIME, chain->glide_period) && work * time * coupling < least)
            least = work * time * coupling, best_tail = tails[k];
    }
    chain->tail = best_tail;
    return least;
}

/* No block move can cost less than a couple of evaluations for each effective draw. */
static double least_block_cost(const b2c_model *model) {
    return model->outside_work + 300 +
           2 * (may_jump(model) ? model->block.energy_work : 2 * model->block.gradient_work);
}

/* Exact draws that are already about independent need no tuning, and no block could beat them. */
static int sweeps_perfectly(burning *burn) {
    const b2c_model *model = burn->model;
    if (model->insists_on_gradient || model->block.non_centred.count || model->has_discrete ||
        model->sweep_work > least_block_cost(model))
        return 0;
    for (int c = 0; c < model->colours.count; c++)
        if (model->colours.at[c].kind.method > B2C_WISHART) return 0;
    return !run_window(burn, 200, 0) &&
           b2c_worst_autocorrelation_time(&burn->window, burn->chain, burn->yardsticks) < 2;
}

static void choose_mode(burning *burn) {
    b2c_chain *chain = burn->chain;
    const b2c_model *model = burn->model;
    const b2c_block_plan *block = &model->block;
    const int may_choose = !model->insists_on_gradient && !model->has_crowd_in_block;
    const double floor = least_block_cost(model);
    b2c_mode best = B2C_SWEEPING;
    const double sweeping = may_choose && model->sweep_work < floor ? trial(burn, B2C_SWEEPING, floor) : NAN;
    if (sweeping < floor) return;
    if (tune_gliding(burn)) {
        memset(burn->yardsticks, 0, (size_t)model->watched.count * sizeof *burn->yardsticks);
        refit(burn, 50);
        const double gliding = try_centring(burn, lengthen_paths(burn, INFINITY));
        const double jumping = may_choose && may_jump(model) ? try_jumping(burn) : INFINITY;
        const double least = fmin(gliding, jumping), block_time = burn->time;
        best = jumping < gliding ? B2C_JUMPING : B2C_GLIDING;
        /* A small block that defeats independence proposals is far from normal, whether or not a trial met its corners. */
        chain->is_stiff |= best == B2C_GLIDING && may_choose && may_jump(model) && !block->non_centred.count;
        const double margin =
            block->non_centred.count ? 2.5 : 1.1; /* a sweep can stick in a funnel that no trial met */
        /* A sweep that looks slow is usually slower still, so it must not displace a block that mixes well. */
        if (may_choose && 1.5 * margin * model->sweep_work < least && !(sweeping > 4 * least) && burn->left >= 150 &&
            margin * trial(burn, B2C_SWEEPING, least) < least)
            best = burn->time < 3 * block_time + 6 || block_time > 10 ? B2C_SWEEPING : best;
    }
    b2c_forget_block(chain);
    set_mode(chain, best);
}

static void burn_in(b2c_chain *chain, int64_t iterations) {
    const b2c_model *model = chain->model;
    burning burn = {chain,
                    model,
                    iterations < 0 ? INT64_MAX : iterations,
                    {0},
                    B2C_NEW(&chain->pool, b2c_yardstick, model->watched.count),
                    1,
                    0};
    const int has_block = model->block.size && burn.left >= LEAST_TO_TUNE_BLOCK;
    const int brief = affordable(MILLISECOND, model->sweep_work, MARKS, 50);
    chain->is_adapting = chain->is_cautious = 1;
    chain->skims_crowds = has_block;
    if (burn.left >= LEAST_TO_TUNE_BLOCK) choose_start(&burn);
    for (int round = 0; round < (has_block ? 3 : 40) && burn.left >= 4 * brief && run_window(&burn, brief, 0);) round++;
    chain->is_cautious = 0;
    const double leap_work = b2c_leap_work(model);
    if (leap_work && iterations) chain->has_modes = b2c_leap(chain, affordable(MILLISECOND, leap_work, 0, 6000));
    const int is_settled = has_block && !model->has_crowd_in_block && sweeps_perfectly(&burn);
    if (has_block && !is_settled) {
        chain->carry_period = model->block.pivots.count > 0;
        run_window(&burn, 2 * brief, 0);
        choose_mode(&burn);
        if (chain->carries.accepted < 0.03 * (double)chain->carries.tried) chain->carry_period = 0;
    }
    if (chain->mode == B2C_SWEEPING && !is_settled) {
        chain->skims_crowds = 0;
        int length = affordable(5 * MILLISECOND, model->sweep_work, 250, 1000);
        run_window(&burn, length, 0);
        while (run_window(&burn, length, 0) && length < 16000) length *= 2;
    }
    while (iterations >= 0 && take(&burn, 1)) b2c_iterate(chain);
}

b2c_status b2c_adapt(b2c_chain *chain, int64_t iterations, b2c_error *error) {
    chain->escape.error = error;
    chain->escape.status = B2C_OK;
    if (!setjmp(chain->escape.jump)) {
        if (chain->is_adapted) b2c_fail(&chain->escape, B2C_BAD_INPUT, "error: a chain adapts once, before it draws");
        if (chain->model->unknowns.count) burn_in(chain, iterations);
        while (chain->iterations < iterations) b2c_iterate(chain);
    }
    b2c_empty(&chain->scratch_pool);
    b2c_empty(&chain->window_pool);
    chain->is_adapting = chain->is_cautious = 0;
    if (chain->escape.status == B2C_OK) b2c_begin_drawing(chain);
    return chain->escape.status;
}
