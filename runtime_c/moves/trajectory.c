/* The trajectory length with the greatest expected squared jump for its work (Pasarica and Gelman 2010).
 *
 * As in ChEES and SNAPER (Hoffman, Radul and Sountsov 2021; Sountsov and Hoffman 2022), the jump is measured in each
 * coordinate's distance from its mean as well as in the coordinate, and along the first principal component too. Those
 * follow a gradient. Here every step of a long trajectory is scored, so that one window gives the whole curve, and the
 * worst of the directions decides. */
#include <string.h>

#include "moves/b2c_trajectory.h"
#include "numerics/b2c_linalg.h"

enum { MOST_STEPS = 256, POOLED = 32 /* of the coordinates that are not shared: they count together, as one */ };
static const double JITTER = 0.4, EXPLORED = 2.2;

struct b2c_trajectory_tuner {
    const b2c_target *target;
    int direction_count, feature_count; /* the principal component, then coordinates; each gives two features */
    double *start, *now;
    double *sum, *sum_of_squares, total_weight, weighted_steps; /* of the starts */
    double *jumps, *weights;                                    /* by number of steps; the first, then by feature */
    int count, longest;
};

b2c_trajectory_tuner *b2c_new_trajectory_tuner(const b2c_target *target) {
    b2c_arena *arena = target->context->arena;
    b2c_trajectory_tuner *tuner = B2C_NEW(arena, b2c_trajectory_tuner, 1);
    tuner->target = target;
    tuner->direction_count = 1 + (int)fmin(target->size, target->metric.shared + POOLED);
    tuner->feature_count = 2 * tuner->direction_count;
    double **vectors[] = {&tuner->start, &tuner->now, &tuner->sum, &tuner->sum_of_squares};
    for (size_t k = 0; k < sizeof vectors / sizeof *vectors; k++)
        *vectors[k] = B2C_NEW(arena, double, tuner->feature_count);
    tuner->jumps = B2C_NEW(arena, double, (MOST_STEPS + 1) * tuner->feature_count);
    tuner->weights = B2C_NEW(arena, double, MOST_STEPS + 1);
    return tuner;
}

static int rounded(double steps, double luck) { return (int)fmin(fmax(steps + luck, 1), MOST_STEPS); }

void b2c_archive_trajectory_tuner(b2c_trajectory_tuner *tuner, b2c_archive *archive) {
    B2C_ARCHIVE(archive, "trajectories", tuner->count);
    B2C_ARCHIVE(archive, "longest trajectory", tuner->longest);
    B2C_ARCHIVE(archive, "weight of starts", tuner->total_weight);
    B2C_ARCHIVE(archive, "weighted steps", tuner->weighted_steps);
    B2C_ARCHIVE_ARRAY(archive, "sum of starts", tuner->sum, tuner->feature_count);
    B2C_ARCHIVE_ARRAY(archive, "squares of starts", tuner->sum_of_squares, tuner->feature_count);
    const int lengths = rounded(tuner->longest, 0) + 1;
    B2C_ARCHIVE_ARRAY(archive, "jumps", tuner->jumps, lengths * tuner->feature_count);
    B2C_ARCHIVE_ARRAY(archive, "weights of jumps", tuner->weights, lengths);
}

int b2c_draw_steps(double mean, int explores, b2c_rng *rng) {
    const double u = b2c_uniform(rng), least = mean * (1 - JITTER);
    const double most = explores ? fmax(EXPLORED * mean, 3) : mean * (1 + JITTER);
    return rounded(least + u * (most - least), b2c_uniform(rng));
}

static void find_features(const b2c_trajectory_tuner *tuner, const double *q, double *features) {
    const b2c_metric *metric = &tuner->target->metric;
    const int others = metric->size - metric->shared, pooled = tuner->direction_count - 1 - metric->shared;
    double score = 0;
#pragma omp simd reduction(+ : score)
    for (int j = 0; j < metric->size; j++) score += metric->slowest[j] * (q[j] - metric->mean[j]);
    features[0] = score;
    for (int j = 0; j < metric->shared; j++) features[1 + j] = q[j] - metric->mean[j];
    for (int k = 0; k < pooled; k++) {
        const int j = metric->shared + (int)((int64_t)k * others / pooled);
        features[1 + metric->shared + k] = q[j] - metric->mean[j];
    }
    for (int d = 0; d < tuner->direction_count; d++) features[tuner->direction_count + d] = fabs(features[d]);
}

/* Later trajectories weigh more, since the step size is by then nearer to its last value. */
void b2c_begin_trajectory(b2c_trajectory_tuner *tuner) {
    const double weight = ++tuner->count;
    find_features(tuner, tuner->target->q, tuner->start);
    for (int f = 0; f < tuner->feature_count; f++)
        tuner->sum[f] += weight * tuner->start[f], tuner->sum_of_squares[f] += weight * b2c_square(tuner->start[f]);
    tuner->total_weight += weight;
}

void b2c_watch_trajectory(b2c_trajectory_tuner *tuner, int steps, const double *q, double acceptance) {
    double *jumps = tuner->jumps + steps * tuner->feature_count;
    if (!(acceptance > 0)) return;
    find_features(tuner, q, tuner->now);
    for (int f = 0; f < tuner->feature_count; f++)
        jumps[f] += tuner->count * acceptance * b2c_square(tuner->now[f] - tuner->start[f]);
}

void b2c_end_trajectory(b2c_trajectory_tuner *tuner, int planned_steps) {
    for (int steps = 1; steps <= planned_steps; steps++) tuner->weights[steps] += tuner->count;
    tuner->weighted_steps += planned_steps;
    if (planned_steps > tuner->longest) tuner->longest = planned_steps;
}

/* Effective draws for each iteration, in the worst direction, if the trace is autoregressive. */
static double worst_rate(const b2c_trajectory_tuner *tuner, double mean_steps) {
    enum { POINTS = 12 };
    const int directions = tuner->direction_count, alone = 1 + tuner->target->metric.shared;
    double *jump = memset(tuner->now, 0, (size_t)tuner->feature_count * sizeof *jump), worst = 1;
    for (int k = 0; k < POINTS; k++) {
        const double steps = fmax(1, mean_steps * (1 + JITTER * ((2 * k + 1.0) / POINTS - 1))),
                     above = steps - floor(steps);
        for (int side = 0; side < 2; side++) {
            const int whole = (int)fmin(steps + side, tuner->longest);
            b2c_add_multiple(jump, (side ? above : 1 - above) / POINTS / tuner->weights[whole],
                             tuner->jumps + whole * tuner->feature_count, tuner->feature_count);
        }
    }
    for (int half = 0; half < 2; half++) {
        double pool = 0;
        for (int d = 0, f = half * directions; d < directions; d++, f++) {
            const double variance =
                tuner->sum_of_squares[f] / tuner->total_weight - b2c_square(tuner->sum[f] / tuner->total_weight);
            const double decorrelation = variance > 0 ? jump[f] / (2 * variance) : 1;
            if (d < alone)
                worst = fmin(worst, decorrelation);
            else
                pool += decorrelation / (directions - alone);
        }
        if (directions > alone) worst = fmin(worst, pool);
    }
    return worst / (2 - worst);
}

double b2c_best_steps(b2c_trajectory_tuner *tuner, double iteration_work, int *is_unsettled) {
    const double overhead = fmax(0.3, iteration_work - tuner->weighted_steps / tuner->count);
    const double most = fmax(1, tuner->longest / (1 + JITTER)), growth = 1.1;
    double best = 1, best_rate = 0;
    for (double steps = 1; steps <= most; steps *= growth) {
        const double rate = worst_rate(tuner, steps) / (steps + overhead);
        if (rate > best_rate) best = steps, best_rate = rate;
    }
    *is_unsettled = best * growth * growth > most && tuner->longest < MOST_STEPS && best > 1;
    memset(tuner->jumps, 0, (size_t)((tuner->longest + 1) * tuner->feature_count) * sizeof(double));
    memset(tuner->weights, 0, (size_t)(tuner->longest + 1) * sizeof(double));
    memset(tuner->sum, 0, (size_t)tuner->feature_count * sizeof(double));
    memset(tuner->sum_of_squares, 0, (size_t)tuner->feature_count * sizeof(double));
    tuner->total_weight = tuner->weighted_steps = tuner->count = tuner->longest = 0;
    return *is_unsettled ? (1 + JITTER) * best : best;
}
