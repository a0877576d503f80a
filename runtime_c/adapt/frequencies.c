/* How often each move is made.
 *
 * A move gains, for each feature, effective draws at some rate for its work, and rates roughly add. So the work is dealt
 * out in small shares, each to the move that then most helps the features that are worst off. */
#include "adapt/b2c_adapt.h"
#include "target/marginal/b2c_marginal.h"

/* A lower confidence bound. */
static double least_variance(const b2c_variogram *feature, int length) {
    const double time = b2c_autocorrelation_time(feature, feature->variance, length);
    return feature->variance / (2 * exp(B2C_NOISE_MARGIN * sqrt(2 * time / length)));
}

/* A short, early window of a move that has no tuning is no evidence against one that was fitted and has mixed. */
static int is_heard(const b2c_model *model, const b2c_trial *trials, int count, const b2c_trial *trial) {
    int is_outweighed = 0;
    for (const b2c_trial *other = trials; other != trials + count; other++) {
        if (b2c_is_insisted_on(model, other)) return b2c_is_insisted_on(model, trial);
        is_outweighed |= other->fits_target && other->has_mixed && !trial->fits_target && !trial->has_mixed;
    }
    return !is_outweighed;
}

/* By trial and feature. A window that was stuck understates a variance, so the others' can raise it. And a time near the
 * window's own length says only that, so it is taken to grow with the window, up to the dearest that any had. */
static double *find_rates(const b2c_context *context, const b2c_trial *trials, int count, int features) {
    double *rates = B2C_NEW(context->scratch, double, count *features),
           *largest = B2C_NEW(context->scratch, double, features);
    double dearest = 0;
    for (const b2c_trial *trial = trials; trial != trials + count; trial++) {
        dearest = fmax(dearest, trial->work * trial->length);
        for (int f = 0; f < features && is_heard(context->model, trials, count, trial); f++)
            largest[f] = fmax(largest[f], least_variance(&trial->features[f], trial->length));
    }
    for (const b2c_trial *trial = trials; trial != trials + count; trial++)
        for (int f = 0; f < features && is_heard(context->model, trials, count, trial); f++) {
            const b2c_variogram *feature = &trial->features[f];
            const double time = b2c_autocorrelation_time(feature, fmax(feature->variance, largest[f]), trial->length);
            const double shortness =
                B2C_GAIN_OF_A_FIT * time > trial->length ? dearest / (trial->work * trial->length) : 1;
            rates[(trial - trials) * features + f] = 1 / (b2c_cautious_cost(trial, time) * shortness);
        }
    return rates;
}

/* A smooth form of the longest wait for an effective draw, were this move's rates added to those gained so far. */
static double shortfall(const double *gained, const double *rates, int features) {
    double sum = 0;
    for (int f = 0; f < features; f++) sum += b2c_square(b2c_square(1 / (gained[f] + rates[f])));
    return sqrt(sqrt(sum));
}

/* Noise alone makes a mixture look better than its best part, so it must be clearly better. */
static void find_shares(b2c_arena *scratch, const double *rates, int count, int features, double *shares) {
    const int rounds = (int)(2 / B2C_FLOOR);
    double *gained = B2C_NEW(scratch, double, features), alone = 0, least = 0;
    int first = 0;
    for (int round = 0; round < rounds; round++) {
        int best = 0;
        least = INFINITY;
        for (int t = 0; t < count; t++)
            if (shortfall(gained, rates + t * features, features) < least)
                least = shortfall(gained, rates + t * features, features), best = t;
        for (int f = 0; f < features; f++) gained[f] += rates[best * features + f];
        shares[best] += 1.0 / rounds;
        if (!round) first = best, alone = least;
    }
    for (int t = 0; !(B2C_CLEAR_GAIN * rounds * least < alone) && t < count; t++) shares[t] = t == first;
}

/* Where no move has mixed, the worst feature says only how short each window was. */
static double typical_rate(const double *rates, int features) {
    double mean_log = 0;
    for (int f = 0; f < features; f++) mean_log += log(rates[f]) / features;
    return exp(mean_log);
}

static double work_of_a_call(const b2c_scheduled *each) {
    return each->calls ? each->info.work / (double)each->calls : each->move->least_cost;
}

static int is_non_centred(const b2c_trial *trial) {
    return trial->fits_target && trial->scheduled->move->target->non_centred.count;
}

/* A window can miss a corner in which a close rival is far the better. So can any that has only centred coordinates, in
 * which a spread cannot fall below rounding error. */
static int is_hedge(const b2c_trial *trial, const b2c_trial *main) {
    const int sees_further =
        is_non_centred(trial) && !trial->scheduled->move->target->number && main->fits_target && !is_non_centred(main);
    return trial->fits_target && !trial->scheduled->move->is_in_reserve &&
           trial->cost < (sees_further ? B2C_MIXED_TIMES : 1) * 2 * B2C_CLEAR_GAIN * main->cost;
}

/* Returns the trial that has the most. */
static int share_work(const b2c_context *context, const b2c_trial *trials, int count, double *shares) {
    const int features = 2 * b2c_trace_count(context->model);
    const double *rates = find_rates(context, trials, count, features);
    int main = 0, has_mixed = 0, has_insisted = 0;
    for (int t = 0; t < count; t++)
        has_mixed |= trials[t].has_mixed, has_insisted |= b2c_is_insisted_on(context->model, &trials[t]);
    if (has_mixed || has_insisted)
        find_shares(context->scratch, rates, count, features, shares);
    else
        for (int t = 0; t < count; t++)
            shares[t] = typical_rate(rates + t * features, features) * (trials[t].fits_target ? 1 : B2C_STIFF_FLOOR);
    const double total = b2c_sum(count, shares, 1);
    for (int t = 0; t < count; t++) main = shares[t] > shares[main] ? t : main;
    for (int t = 0; t < count; t++) shares[t] /= total;
    for (int t = 0; has_mixed && !has_insisted && t < count; t++)
        if (is_hedge(&trials[t], &trials[main])) shares[t] = fmax(shares[t], B2C_STIFF_FLOOR * shares[main]);
    return main;
}

void b2c_mix_moves(b2c_schedule *schedule, b2c_trial *trials, int count) {
    const b2c_context *context = schedule->context;
    const b2c_marginal_plan *marginal = context->model->marginal;
    b2c_scheduled *baseline = &schedule->moves[schedule->baseline];
    baseline->frequency = 1;
    schedule->work = work_of_a_call(baseline);
    if (!count) return;
    double *shares = B2C_NEW(context->scratch, double, count);
    const int main = share_work(context, trials, count, shares);

    /* The main move is made in every iteration. For another to break in costs a fresh evaluation too. */
    const b2c_target_plan *target = trials[main].scheduled->move->target;
    const double whole = trials[main].work / shares[main];
    const double switching =
        (target ? target->gradient_work : 0) + (marginal ? marginal->work + marginal->draw_work : 0);
    baseline->frequency =
        fmin(1, (trials[main].is_stiff ? B2C_STIFF_FLOOR : B2C_FLOOR) * whole / (schedule->work + switching));
    for (int t = 0; t < count; t++) {
        b2c_scheduled *each = trials[t].scheduled;
        const double frequency =
            t == main ? 1 : fmin(1, fmax(shares[t], B2C_FLOOR) * whole / (trials[t].work + switching));
        each->frequency = fmax(each->frequency, frequency);
    }
    schedule->work = baseline->frequency * (schedule->work + (trials[main].scheduled == baseline ? 0 : switching));
    for (int t = 0; t < count; t++)
        if (trials[t].scheduled != baseline)
            schedule->work += trials[t].scheduled->frequency * (trials[t].work + (t == main ? 0 : switching));
}

void b2c_set_auxiliary_frequencies(b2c_schedule *schedule, const double *shares, double main_work) {
    schedule->work = main_work;
    for (int m = 0; m < schedule->count; m++) {
        b2c_scheduled *each = &schedule->moves[m];
        if (each->move->role == B2C_AUXILIARY)
            each->frequency =
                shares[m] ? fmin(1, fmax(shares[m], B2C_FLOOR) * main_work / (work_of_a_call(each) + 1)) : 0;
        if (each->move->role >= B2C_AUXILIARY) schedule->work += each->frequency * work_of_a_call(each);
    }
}
