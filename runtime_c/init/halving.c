/* The choice among several starts, by successive halving (Karnin, Koren and Somekh 2013).
 *
 * Starts are weighed by the mass of the mode that they are in, since a density on the natural scale is no guide: the
 * log mass is the mean log density, with discrete cells marginalised and on the unconstrained scale, plus the log of
 * the mode's width in each direction. Each round drops the starts whose mass is clearly negligible, and those that have
 * met a better one, and runs the rest twice as long. If several modes remain, chains take different ones in turn. They
 * then disagree unless they can cross, and the run does not pass one mode off as the whole posterior. */
#include <stdlib.h>

#include "init/b2c_init.h"
#include "target/marginal/b2c_marginal.h"

typedef struct {
    double *state, *mean, *sd; /* by unknown; the last two on the unconstrained scale */
    double log_mass, error;
    double rise; /* over the judged sweeps, and so what it may yet gain */
    int is_given;
} candidate;

typedef struct {
    b2c_schedule *schedule;
    b2c_context *context;
    b2c_arena *arena;
    unsigned char *has_width; /* by unknown */
    double *last, *jumps;
    candidate *all;
    int count;
} contest;

/* Those that a sweep moves, and that are free of the others. */
static void list_widths(contest *c) {
    const b2c_model *model = c->context->model;
    c->has_width = B2C_NEW(c->arena, unsigned char, model->unknowns.count);
    for (const b2c_site *site = model->sites.at; site != model->sites.at + model->sites.count; site++) {
        const int order = site->kind.constraint == B2C_SYMMETRIC ? (int)(sqrt(site->kind.size) + 0.5) : 1;
        if (site->kind.is_discrete || site->kind.is_dense || site->kind.site_class & B2C_MARGINALISED_SITES) continue;
        for (int k = 0; k < site->kind.size; k++)
            c->has_width[b2c_place_among_unknowns(model, b2c_cells_of_site(model, site)[k])] = k % order <= k / order;
    }
}

/* Welford's running mean and variance, after n numbers before this one. */
static void include(double x, int n, double *mean, double *variance) {
    const double deviation = x - *mean;
    *mean += deviation / (n + 1);
    *variance += (deviation * (x - *mean) - *variance) / (n + 1);
}

/* Returns the log density on the unconstrained scale. */
static double observe(contest *c, candidate *own, int n) {
    const b2c_model *model = c->context->model;
    double log_density = b2c_log_marginal(c->context);
    for (int k = 0; k < model->unknowns.count; k++) {
        const int cell = model->unknowns.column->cell[k];
        const double x = c->context->position.value[cell], u = b2c_to_unconstrained(&model->graph, cell, x);
        if (c->has_width[k] && u != x) log_density += log(b2c_unconstrained_slope(&model->graph, cell, x));
        include(u, n, &own->mean[k], &own->sd[k]);
        c->jumps[k] = n ? c->jumps[k] + b2c_square(u - c->last[k]) : 0;
        c->last[k] = u;
    }
    return log_density;
}

/* The later half of the sweeps are judged. A width is that of a full conditional, as the changes between them show. */
static void run(contest *c, candidate *own, int sweeps) {
    const int judged = sweeps / 2, count = c->context->model->unknowns.count;
    double mean = 0, variance = 0, widths = 0;
    own->rise = 0;
    for (int n = judged - sweeps; n < judged; n++) {
        if (!own->is_given) b2c_warp_ordered_cells(c->context);
        b2c_make_moves(c->schedule);
        if (n < 0) continue;
        const double log_density = observe(c, own, n);
        include(log_density, n, &mean, &variance);
        own->rise += 2 * (2 * n + 1 > judged ? log_density : 2 * n + 1 < judged ? -log_density : 0) / judged;
    }
    b2c_save_unknowns(c->context, own->state);
    own->log_mass = mean;
    int has_stuck = 0, is_extreme = 0; /* together, the sign of a variance that has fallen below rounding error */
    for (int k = 0; k < count; k++) {
        own->sd[k] = sqrt(own->sd[k]);
        has_stuck |= c->has_width[k] && !(sqrt(c->jumps[k]) > 1e-14 * fabs(own->mean[k]));
        is_extreme |= c->has_width[k] && fabs(own->mean[k]) > B2C_FARTHEST_LOG &&
                      isfinite(c->context->model->graph.low[c->context->model->unknowns.column->cell[k]]);
        if (c->has_width[k] && c->jumps[k] > 0) own->log_mass += log(c->jumps[k] / (judged - 1)) / 2, widths++;
    }
    own->error = sqrt((2 * variance + widths) / judged);
    if (!isfinite(own->log_mass + own->error) || (has_stuck && is_extreme))
        own->log_mass = -INFINITY, own->error = own->rise = 0;
}

typedef enum { AS_IT_IS, SWEPT_TO_DATA, CLIMBED_TO_DATA, FRESH_APPROACHES, CLASSIFIED } approach;

static void enter(contest *c, int sweeps, approach way, int is_given) {
    const int count = c->context->model->unknowns.count;
    candidate *own = &c->all[c->count++];
    *own = (candidate){B2C_NEW(c->arena, double, count),
                       B2C_NEW(c->arena, double, count),
                       B2C_NEW(c->arena, double, count),
                       0,
                       0,
                       0,
                       is_given};
    const int is_pulled = way == SWEPT_TO_DATA || way == CLIMBED_TO_DATA;
    c->context->phase = B2C_FITTING_DATA;
    for (int k = 0; is_pulled && k < B2C_FEWEST_SWEEPS / 2; k++) b2c_make_moves(c->schedule);
    if (way == CLIMBED_TO_DATA) b2c_climb_likelihood(c->schedule);
    if (way == CLASSIFIED) b2c_classify(c->schedule);
    c->context->phase = B2C_SEARCHING;
    run(c, own, sweeps);
}

/* In standard deviations, for the cell at this place among the unknowns. A discrete cell's steps are its unit. */
static double separation(const contest *c, const candidate *a, const candidate *b, int k) {
    const double least_sd = b2c_is_discrete(&c->context->model->graph, c->context->model->unknowns.column->cell[k])
                                ? 0.5 / B2C_FAR_APART
                                : 1e-300;
    return fabs(a->mean[k] - b->mean[k]) / fmax(hypot(a->sd[k], b->sd[k]) / sqrt(2), least_sd);
}

static double widest_separation(const contest *c, const candidate *a, const candidate *b) {
    const b2c_model *model = c->context->model;
    double widest = 0;
    for (int w = 0; w < model->watched.count; w++)
        widest = fmax(widest, separation(c, a, b, b2c_place_among_unknowns(model, model->watched.at[w])));
    return widest;
}

static int by_mass(const void *first, const void *second) {
    const candidate *a = first, *b = second;
    return a->log_mass != b->log_mass ? (a->log_mass < b->log_mass) - (a->log_mass > b->log_mass)
                                      : b->is_given - a->is_given;
}

/* By more than noise, and its own climb, could explain. */
static int is_negligible(const candidate *own, const candidate *best, double margin) {
    const double doubt = margin * (hypot(own->error, best->error) + fmax(own->rise, 0));
    return !(own->log_mass + doubt > best->log_mass - B2C_NEGLIGIBLE_MASS);
}

/* The user's start is kept unless it is negligible, and stands for any other in its mode. */
static void halve(contest *c, int most) {
    int kept = 0;
    qsort(c->all, (size_t)c->count, sizeof *c->all, by_mass);
    const candidate best = *c->all;
    for (const candidate *each = c->all; each != c->all + c->count; each++) {
        candidate *twin = c->all;
        while (twin != c->all + kept && widest_separation(c, twin, each) > B2C_FAR_APART) twin++;
        if (kept && is_negligible(each, &best, B2C_NOISE_MARGIN)) continue;
        if (twin != c->all + kept) {
            if (each->is_given) *twin = *each;
        } else if (kept < most || each->is_given) {
            c->all[kept++] = *each;
        }
    }
    c->count = kept;
}

/* From the best start, for as long as that leaves it far behind. */
static void reclassify(contest *c, int sweeps, int most) {
    for (int round = 0; round < B2C_FEWEST_SWEEPS; round++) {
        const candidate before = *c->all;
        b2c_restore_unknowns(c->context, before.state);
        enter(c, sweeps, CLASSIFIED, 0);
        halve(c, most);
        if (!(c->all->log_mass > before.log_mass + B2C_NEGLIGIBLE_MASS + before.error)) return;
    }
}

/* Chains must part on the same cell, so each takes the first that divides the modes nearly as well as any. */
static const candidate *take_a_side(const contest *c, int number) {
    const b2c_model *model = c->context->model;
    double widest = 0;
    for (int other = 1; other < c->count; other++) widest = fmax(widest, widest_separation(c, c->all, c->all + other));
    for (int w = 0; w < model->watched.count; w++) {
        const int k = b2c_place_among_unknowns(model, model->watched.at[w]);
        const candidate *lowest = c->all, *highest = c->all;
        for (const candidate *each = c->all; each != c->all + c->count; each++) {
            if (each->mean[k] < lowest->mean[k]) lowest = each;
            if (each->mean[k] > highest->mean[k]) highest = each;
        }
        if (separation(c, lowest, highest, k) >= fmax(B2C_FAR_APART, widest / 2)) return number % 2 ? highest : lowest;
    }
    return c->all;
}

static const candidate *choose(contest *c, b2c_starter *starter) {
    for (const candidate *each = c->all; each != c->all + c->count; each++)
        if (each->is_given) return each;
    if (starter->given)
        b2c_say(&starter->notes, "the given initial values lead to a region with negligible posterior mass, so burn-in "
                                 "moved on from them\n");
    while (c->count > 1 && is_negligible(&c->all[c->count - 1], c->all, 0)) c->count--;
    return take_a_side(c, starter->number);
}

static void keep_modes(const contest *c) {
    b2c_context *context = c->context;
    b2c_modes *modes = &context->modes;
    const int count = context->model->unknowns.count;
    for (; c->count > 1 && modes->count < c->count && modes->count < B2C_MOST_MODES; modes->count++) {
        const candidate *mode = &c->all[modes->count];
        double *mean = modes->mean[modes->count] = B2C_NEW(context->arena, double, count);
        double *sd = modes->sd[modes->count] = B2C_NEW(context->arena, double, count);
        for (int k = 0; k < count; k++) mean[k] = mode->mean[k], sd[k] = c->has_width[k] ? mode->sd[k] : 0;
    }
}

void b2c_choose_start(b2c_starter *starter, b2c_schedule *schedule, b2c_arena *arena) {
    const b2c_model *model = starter->context->model;
    const double work =
        2 * schedule->work + model->density.work / 2; /* slices stand in, and half the sweeps are judged */
    int sweeps = (int)fmax(B2C_FEWEST_SWEEPS, fmin(2 * B2C_FEWEST_SWEEPS, B2C_MILLISECOND / work));
    /* Rates that can change places give differential equations false modes, which are worth a dearer search. */
    const int solves = model->graph.program->has_equations && model->unknowns.count < B2C_SMALL_MODEL;
    const double first_round = fmax(B2C_ROUND_WORK, solves * sweeps * work * B2C_MOST_STARTS / 2);
    const int starts = (int)fmax(b2c_fewest_starts(starter), fmin(B2C_MOST_STARTS, first_round / (sweeps * work)));
    contest c = {.schedule = schedule,
                 .context = starter->context,
                 .arena = arena,
                 .all = B2C_NEW(arena, candidate, starts + 2)};
    c.last = B2C_NEW(arena, double, model->unknowns.count);
    c.jumps = B2C_NEW(arena, double, model->unknowns.count);
    list_widths(&c);
    enter(&c, sweeps, AS_IT_IS, starter->given != NULL);
    for (int start = 1; start < starts; start++)
        if (b2c_find_start(starter, 0, 1) < 0)
            enter(&c, sweeps, start % 2 ? (start % FRESH_APPROACHES == 1 ? CLIMBED_TO_DATA : SWEPT_TO_DATA) : AS_IT_IS,
                  0);
    halve(&c, starts / 2 + 1);
    if (b2c_has_classes(model)) reclassify(&c, sweeps, starts / 2 + 1);
    for (double spent = 0; c.count > 1 && (sweeps *= 2) <= B2C_MOST_SWEEPS && spent < 2 * first_round;) {
        for (candidate *each = c.all; each != c.all + c.count; each++) {
            b2c_restore_unknowns(c.context, each->state);
            run(&c, each, sweeps);
        }
        spent += c.count * sweeps * work;
        halve(&c, (int)fmax(c.count / 2 + 1, B2C_MOST_MODES));
    }
    b2c_restore_unknowns(c.context, choose(&c, starter)->state);
    keep_modes(&c);
    b2c_gather_stragglers(c.context, arena);
}
