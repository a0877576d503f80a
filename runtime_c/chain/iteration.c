/* One iteration: which moves it makes, and how often. */
#include "chain/b2c_life.h"

enum { LEAPS = 16 };

/* The count of iterations and the request to stop are the only things that another thread touches. */
#ifdef __GNUC__
#define LOAD(x) __atomic_load_n(&(x), __ATOMIC_RELAXED)
#define STORE(x, value) __atomic_store_n(&(x), value, __ATOMIC_RELAXED)
#else
#define LOAD(x) (x)
#define STORE(x, value) ((x) = (value))
#endif

int64_t b2c_iterations(const b2c_chain *chain) { return LOAD(chain->iterations); }
void b2c_cancel(b2c_chain *chain) { STORE(chain->is_cancelled, 1); }

double b2c_work(const b2c_chain *chain) {
    return chain->mode == B2C_SWEEPING ? chain->model->sweep_work : chain->block_work;
}

void b2c_watch(b2c_chain *chain, b2c_progress progress, void *context, int64_t period) {
    chain->watcher = (b2c_watcher){progress, context, period, chain->iterations};
}

void b2c_check_cancelled(b2c_chain *chain) {
    b2c_watcher *watcher = &chain->watcher;
    if (watcher->progress && chain->iterations - watcher->told >= watcher->period) {
        watcher->told = chain->iterations;
        if (watcher->progress(watcher->context, chain->iterations)) b2c_cancel(chain);
    }
    if (!LOAD(chain->is_cancelled)) return;
    STORE(chain->is_cancelled, 0);
    b2c_fail(&chain->on_error, B2C_CANCELLED, "the chain was cancelled");
}

static int is_due(int *waited, int period) {
    if (++*waited >= period) *waited = 0;
    return !*waited;
}

void b2c_iterate(b2c_chain *chain) {
    b2c_check_cancelled(chain);
    if (chain->mode == B2C_JUMPING) b2c_jump(chain);
    if (chain->mode == B2C_GLIDING || (chain->mode == B2C_JUMPING && is_due(&chain->since_glide, chain->glide_period)))
        b2c_glide(chain);
    chain->is_forest_stale |= chain->mode != B2C_SWEEPING && chain->has_position;
    const int is_whole =
        chain->mode == B2C_SWEEPING || chain->has_modes || is_due(&chain->since_sweep, chain->sweep_period);
    if (is_whole || chain->model->outside_work) {
        if (chain->is_forest_stale) b2c_redraw_forest(chain, &chain->rng);
        chain->is_forest_stale = 0;
        b2c_sweep(chain, is_whole);
        if (chain->has_modes) b2c_leap(chain, LEAPS);
    }
    if (chain->carry_period && is_due(&chain->since_carry, chain->carry_period)) b2c_carry(chain);
    STORE(chain->iterations, chain->iterations + 1);
}

double b2c_glide_work(const b2c_chain *chain) {
    const double steps = fmin(fmax(chain->duration / chain->step, 1), chain->most_steps);
    return 120 + 6.0 * chain->model->block.size + chain->model->block.deferred.work +
           (steps + 0.3) * (chain->model->block.gradient_work + chain->metric.work);
}

static double jump_work(const b2c_chain *chain) {
    return 180 + 6.0 * chain->model->block.size + chain->model->block.energy_work + chain->metric.work;
}

/* Other moves are mixed in for the tails and corners that the main one serves badly, at a small share of the work. */
double b2c_set_mode(b2c_chain *chain, b2c_mode mode) {
    const b2c_model *model = chain->model;
    const b2c_block_plan *block = &model->block;
    const double redraw = block->forest.density.work + block->forest.work + 15.0 * block->forest.cells.count;
    const double resume =
        block->release.work + redraw + (mode == B2C_JUMPING ? block->energy_work : block->gradient_work);
    chain->mode = mode;
    const double main_work = mode == B2C_SWEEPING  ? model->sweep_work
                             : mode == B2C_JUMPING ? jump_work(chain)
                                                   : b2c_glide_work(chain);
    if (chain->carry_period)
        chain->carry_period = b2c_affordable(block->carry_work, main_work + model->outside_work, 1, 1000);
    if (mode == B2C_SWEEPING) return main_work + 20;
    const double work = main_work + (model->outside_work ? model->outside_work + resume : 0);
    const double rest_of_sweep = model->sweep_work - model->outside_work + (model->outside_work ? 0 : resume);
    chain->sweep_period = b2c_affordable((chain->is_stiff ? 2 : 16) * rest_of_sweep, work,
                                         model->outside_work || chain->is_stiff ? 1 : 4, 100000);
    chain->glide_period =
        b2c_affordable(10 * (b2c_glide_work(chain) + block->gradient_work + block->energy_work), work, 4, 100000);
    return chain->block_work = work * (mode == B2C_JUMPING ? 1.1 : 1) + rest_of_sweep / chain->sweep_period;
}
