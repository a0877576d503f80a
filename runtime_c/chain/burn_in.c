#include "chain/b2c_burn_in.h"

enum { LEAST_TO_TUNE_BLOCK = 400, MARKS = 12 };
static const double TARGET_ACCEPTANCE = 0.86;

static int take(b2c_burning *burn, int wanted) {
    const int granted = (int)(burn->left < wanted ? burn->left : wanted);
    burn->left -= granted;
    return granted;
}

int b2c_run_window(b2c_burning *burn, int iterations, int tunes_step) {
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

static void burn_in(b2c_chain *chain, int64_t iterations) {
    const b2c_model *model = chain->model;
    b2c_burning burn = {chain,
                        model,
                        iterations < 0 ? INT64_MAX : iterations,
                        {0},
                        B2C_NEW(&chain->arena, b2c_yardstick, model->watched.count),
                        1,
                        0};
    const int has_block = model->block.size && burn.left >= LEAST_TO_TUNE_BLOCK;
    const int brief = b2c_affordable(B2C_MILLISECOND, model->sweep_work, MARKS, 50);
    const int is_sweep_wasteful =
        brief == MARKS && model->sweep_work - model->outside_work > 30 * model->block.gradient_work;
    chain->is_adapting = chain->is_cautious = 1;
    chain->skims_crowds = has_block;
    if (burn.left >= LEAST_TO_TUNE_BLOCK) b2c_choose_start(chain);
    const int most_rounds = !has_block ? 40 : is_sweep_wasteful ? 1 : 3;
    for (int round = 0; round < most_rounds && burn.left >= 4 * brief; round++)
        if (!b2c_run_window(&burn, brief, 0)) break;
    chain->is_cautious = 0;
    const double leap_work = b2c_leap_work(model);
    if (leap_work && iterations)
        chain->has_modes = b2c_leap(chain, b2c_affordable(B2C_MILLISECOND, leap_work, 0, 6000));
    const int is_settled = has_block && !model->has_crowd_in_block && b2c_sweeps_well(&burn);
    if (has_block && !is_settled) {
        chain->carry_period = model->block.pivots.count > 0;
        b2c_run_window(&burn, is_sweep_wasteful ? brief : 2 * brief, 0);
        b2c_choose_mode(&burn);
        if (chain->carries.accepted < 0.03 * (double)chain->carries.tried) chain->carry_period = 0;
    }
    if (chain->mode == B2C_SWEEPING && !is_settled) {
        chain->skims_crowds = 0;
        int length = b2c_affordable(5 * B2C_MILLISECOND, model->sweep_work, 250, 1000);
        b2c_run_window(&burn, length, 0);
        while (b2c_run_window(&burn, length, 0) && length < 16000) length *= 2;
    }
    while (iterations >= 0 && take(&burn, 1)) b2c_iterate(chain);
}

b2c_status b2c_adapt(b2c_chain *chain, int64_t iterations, b2c_error *error) {
    chain->on_error.error = error;
    chain->on_error.status = B2C_OK;
    if (!setjmp(chain->on_error.jump)) {
        if (chain->is_adapted) b2c_fail(&chain->on_error, B2C_BAD_INPUT, "error: a chain adapts once, before it draws");
        if (chain->model->unknowns.count) burn_in(chain, iterations);
        while (chain->iterations < iterations) b2c_iterate(chain);
    }
    b2c_empty(&chain->scratch_arena);
    b2c_empty(&chain->window_arena);
    chain->is_adapting = chain->is_cautious = 0;
    if (chain->on_error.status == B2C_OK) b2c_begin_drawing(chain);
    return chain->on_error.status;
}
