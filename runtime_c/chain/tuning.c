/* Tune the block's moves, try them against the sweep, and keep the cheapest. */
#include <string.h>

#include "chain/b2c_burn_in.h"

enum {
    COSTLY = 2 *
        B2C_MILLISECOND, /* for one iteration: so much data make the posterior nearly normal, and quick to fit */
    STICKY_TIME = 10,
    LONGEST_TRIED =
        80 /* steps: beyond that a trial is too short to judge, and all the chains would wait for this one */
};

/* A few coordinates that all have the dense metric are fitted by a few hundred draws, however cheap more would be. */
static int worthwhile(const b2c_burning *burn, int most) {
    const b2c_block_plan *block = &burn->model->block;
    if (block->size != block->shared_count || burn->model->outside_work) return most;
    return (int)fmin(most, 100.0 * block->size * fmax(1, burn->time - 1));
}

/* The work for one effective draw of the worst watched cell. A short trial flatters a slow sampler, so one that glides
 * is repeated at greater length until it can be judged, or is known to cost more than its rival. */
static double trial(b2c_burning *burn, b2c_mode mode, double rival) {
    b2c_chain *chain = burn->chain;
    const double work = b2c_set_mode(chain, mode),
                 budget = (mode == B2C_SWEEPING && burn->time > 10 ? 20 : 4) * B2C_MILLISECOND;
    int length = b2c_affordable(budget, work, work > COSTLY ? 80 : 150,
                                mode == B2C_SWEEPING ? 5000 : 2 * worthwhile(burn, 2500));
    for (;; length *= 3) {
        const int64_t divergences = chain->divergences;
        b2c_run_window(burn, length, 0);
        const double time = burn->time = b2c_worst_autocorrelation_time(&burn->window, chain, burn->yardsticks);
        const double cost = work * time * (1 + 20 * time / burn->window.length);
        if (mode != B2C_GLIDING) return cost;
        chain->is_stiff = 300 * (chain->divergences - divergences) > burn->window.length;
        const int can_repeat = length < 1500 && length * work < 200.0 * B2C_MILLISECOND && burn->left > 6 * length;
        if (30 * time < length || work * time > rival || !can_repeat) return cost;
    }
}

/* Returns 0 if the gradient is no guide here, or a count has stayed too large to be summed out. */
static int tune_gliding(b2c_burning *burn) {
    b2c_chain *chain = burn->chain;
    const int shared = burn->model->block.shared_count;
    chain->step = 0.5 / pow(burn->model->block.size, 0.25);
    chain->duration = 1.5;
    for (int round = 0, length = 25, is_last = 0; !is_last && burn->left > 2 * length; round++) {
        b2c_fit_block(&burn->window, chain);
        chain->most_steps = round < 2 ? 12 : round < 4 ? 48 : 256;
        b2c_set_mode(chain, B2C_GLIDING);
        const int is_rising = b2c_run_window(burn, length, 1);
        const int is_poor = chain->duration / chain->step > 24 && length < 800 &&
                            length * b2c_glide_work(chain) < 300.0 * B2C_MILLISECOND;
        const int least = b2c_glide_work(chain) > COSTLY ? shared + 70 : 3 * shared + 120;
        is_last = round >= 30 ||
                  (!is_rising && !is_poor &&
                   length >= b2c_affordable(2 * B2C_MILLISECOND, b2c_glide_work(chain), least, worthwhile(burn, 1600)));
        if (!is_rising || round % 3 == 2) length = length < 1600 ? 2 * length : length;
        if ((round >= 6 && chain->step < 2e-3) || (is_last && !chain->glides.tried)) return 0;
    }
    chain->most_steps = 256;
    return 1;
}

static void refit(b2c_burning *burn, int least) {
    b2c_fit_block(&burn->window, burn->chain);
    b2c_set_mode(burn->chain, B2C_GLIDING);
    b2c_run_window(burn, b2c_affordable(2 * B2C_MILLISECOND, b2c_glide_work(burn->chain), least, worthwhile(burn, 800)),
                   1);
}

/* Paths turn back first in the quick directions, which can hide slow ones. So while mixing is poor, try longer paths:
 * along a slow direction, twice the length goes four times as far. Returns the cost of an effective draw. */
static double lengthen_paths(b2c_burning *burn, double rival) {
    b2c_chain *chain = burn->chain;
    double cost = trial(burn, B2C_GLIDING, rival);
    burn->holds_duration = 1;
    for (int round = 0; round < 4 && burn->time > 5 && burn->left > 400; round++) {
        const double shorter = chain->duration;
        const double growth = fmin(fmin(3, sqrt(burn->time / 1.5)), LONGEST_TRIED * chain->step / shorter);
        const int could_win = 2 * growth * b2c_glide_work(chain) < rival;
        if (!could_win || growth < 1.3) break;
        const int is_too_slow_to_judge =
            6 * burn->time > burn->window.length && !burn->model->outside_work && shorter < 10 * chain->step;
        chain->duration *= growth;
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
static double try_centring(b2c_burning *burn, double cost) {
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
static double try_jumping(b2c_burning *burn) {
    static const double tails[] = {8, 40};
    b2c_chain *chain = burn->chain;
    const double coupling = burn->model->outside_work ? fmax(1, burn->time / 2) : 1;
    double least = INFINITY, best_tail = 0;
    for (int k = 0; k < 2; k++) {
        chain->tail = tails[k];
        const double work = b2c_set_mode(chain, B2C_JUMPING), time = b2c_jumping_time(&burn->window, chain);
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

int b2c_sweeps_well(b2c_burning *burn) {
    const b2c_model *model = burn->model;
    if (model->insists_on_gradient || model->block.non_centred.count || model->has_discrete ||
        model->sweep_work > least_block_cost(model))
        return 0;
    for (int c = 0; c < model->colours.count; c++)
        if (b2c_update_of(&model->colours.at[c].kind)->input == B2C_DENSITIES) return 0;
    if (b2c_run_window(burn, 200, 0)) return 0;
    const double time = b2c_worst_autocorrelation_time(&burn->window, burn->chain, burn->yardsticks);
    return time < 2 || (time < 4 && time * model->sweep_work < least_block_cost(model));
}

void b2c_choose_mode(b2c_burning *burn) {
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
    b2c_set_mode(chain, best);
}
