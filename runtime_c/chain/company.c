/* Chains that burn in together meet once, and the one that is tuned best lends its tuning to the others.
 *
 * Where iterations are cheap, all tune themselves first, and so none is left with bad luck. Where they are dear, only the
 * first does, with the threads and some of the budget of the rest. Neither depends on which chain comes to the meeting
 * first, so a seed still fixes the draws. */
#include "chain/b2c_chain.h"

int b2c_is_waiting(const b2c_chain *chain) {
    const b2c_warm_up *w = &chain->warm_up;
    const int follows = w->part == B2C_FOLLOWER && w->stage == B2C_IN_TRIALS && b2c_can_share(w);
    return w->part != B2C_ALONE && (w->stage == B2C_WARM || follows);
}

static int is_new(const b2c_chain *chain) { return !b2c_is_adapted(chain) && chain->warm_up.stage == B2C_NOT_BEGUN; }

static void deal_parts(b2c_chain *const *chains, int count) {
    const b2c_model *model = (*chains)->context.model;
    const int is_dear = model->moves.at[(*chains)->schedule.baseline].least_cost > B2C_MILLISECOND;
    for (int k = 0; k < count; k++)
        if (is_new(chains[k])) chains[k]->warm_up.part = !is_dear ? B2C_PEER : k ? B2C_FOLLOWER : B2C_LEADER;
}

/* NULL if none has mixed; or if all were so soon tuned that they had better be as they would have been alone. */
static const b2c_warm_up *best_tuned(b2c_chain *const *chains, int count) {
    const b2c_warm_up *best = NULL;
    double least = INFINITY;
    int is_dear = 0;
    for (int k = 0; k < count; k++) {
        const b2c_warm_up *w = &chains[k]->warm_up;
        is_dear |= w->part == B2C_LEADER || w->spent > B2C_WINDOW_WORK;
        if (b2c_is_waiting(chains[k]) && b2c_can_share(w) && b2c_foreseen_cost(w) < least)
            least = b2c_foreseen_cost(best = w);
    }
    return is_dear ? best : NULL;
}

static b2c_status lend(const b2c_warm_up *lender, b2c_chain *chain, b2c_error *error) {
    chain->on_error.error = error;
    if (setjmp(chain->on_error.jump)) return chain->on_error.status;
    b2c_lend(lender, &chain->warm_up);
    return B2C_OK;
}

static b2c_status meet(b2c_chain *const *chains, int count, b2c_error *error) {
    const b2c_warm_up *best = best_tuned(chains, count);
    b2c_status status = B2C_OK;
    for (int k = 0; k < count; k++) {
        b2c_warm_up *w = &chains[k]->warm_up;
        if (status == B2C_OK && best && b2c_is_waiting(chains[k]) && b2c_can_share(w) &&
            b2c_foreseen_cost(w) > B2C_CLEAR_GAIN * b2c_foreseen_cost(best))
            status = lend(best, chains[k], error);
        w->part = B2C_ALONE;
    }
    return status;
}

b2c_status b2c_confer(b2c_chain *const *chains, int count, b2c_error *error) {
    int are_alike = count > 1, have_come = 1;
    for (int k = 0; k < count; k++) are_alike &= chains[k]->context.model == (*chains)->context.model;
    if (!are_alike) return B2C_OK;
    deal_parts(chains, count);
    for (int k = 0; k < count; k++) have_come &= chains[k]->warm_up.part == B2C_ALONE || b2c_is_waiting(chains[k]);
    return have_come ? meet(chains, count, error) : B2C_OK;
}

b2c_status b2c_adapt_each(b2c_chain *const *chains, int count, int64_t iterations, b2c_error *error) {
    b2c_status status = B2C_OK;
    for (int has_met = 0; has_met < 2 && status == B2C_OK; has_met++) {
        status = b2c_confer(chains, count, error);
        for (int k = 0; k < count && status == B2C_OK; k++)
            if (!b2c_is_waiting(chains[k]) && !(has_met && b2c_is_adapted(chains[k])))
                status = b2c_adapt(chains[k], iterations, error);
    }
    return status;
}
