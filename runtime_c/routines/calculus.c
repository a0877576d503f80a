/* Integrals and roots of a function of one variable, and draws and quantiles by solving for a cdf. */
#include <float.h>

#include "routines/b2c_views.h"

enum { RESULT, LOW, HIGH, TOLERANCE, PARAMETERS }; /* the views */
enum { FIRST_PANELS = 4, MOST_PANELS = 4000, DEEPEST = 200, MOST_ROOT_STEPS = 4000 };

typedef struct {
    const b2c_system *system;
    double *in, *slopes, *sums; /* sums: of the slopes in the random parameters, or NULL if they are not wanted */
    int panels;
} function;

static function opened(b2c_state *state, const b2c_view *parameters, const b2c_system *system) {
    state->work[1] = 0;
    for (int k = 0; k < system->parameter_count; k++) state->work[2 + k] = element(&parameters[k], 0);
    return (function){system, state->work, state->work + 2 + system->parameter_count, NULL, 0};
}

static double value_at(const function *f, double x) {
    double y;
    f->in[0] = x;
    f->system->value(f->in, &y);
    return y;
}

static const double *slopes_at(const function *f, double x) {
    f->in[0] = x;
    f->system->value_slopes(f->in, f->slopes);
    return f->slopes;
}

/* The 15-point Kronrod rule, whose odd nodes are the 7-point Gauss rule (Piessens et al. 1983, QUADPACK). */
static const double NODES[8] = {0.9914553711208126, 0.9491079123427585, 0.8648644233597691, 0.7415311855993944,
                                0.5860872354676911, 0.4058451513773972, 0.2077849550078985, 0};
static const double KRONROD[8] = {0.02293532201052922, 0.06309209262997855, 0.1047900103222502, 0.1406532597155259,
                                  0.1690047266392679,  0.1903505780647854,  0.2044329400752989, 0.2094821410847278};
static const double GAUSS[8] = {0, 0.1294849661688697, 0, 0.2797053914892767,
                                0, 0.3818300505051189, 0, 0.4179591836734694};

static double node_of(int k, double low, double high) {
    return low + (high - low) / 2 * (1 + (k < 8 ? -NODES[k] : NODES[k - 8]));
}

/* A panel is halved until the two rules agree to 9 digits, or, as beside a singularity, it is a negligible part of the
 * first panel, whose size is `whole`. NaN if that takes too many. */
static double integrate(function *f, double low, double high, double tolerance, double whole, int depth) {
    const double half = (high - low) / 2;
    double fine = 0, coarse = 0, size = 0;
    for (int k = 0; k < 15; k++) {
        const double y = half * value_at(f, node_of(k, low, high));
        fine += KRONROD[k % 8] * y, coarse += GAUSS[k % 8] * y, size += KRONROD[k % 8] * fabs(y);
    }
    if (!isfinite(size) || ++f->panels > MOST_PANELS || depth > DEEPEST) return NAN;
    whole = fmax(whole, size);
    if (fabs(fine - coarse) > fmax(fmin(tolerance, 1e-9 * size), 1e-12 * whole)) {
        const double first = integrate(f, low, low + half, tolerance / 2, whole, depth + 1);
        return isnan(first) ? NAN : first + integrate(f, low + half, high, tolerance / 2, whole, depth + 1);
    }
    for (int k = 0; k < 15 && f->sums; k++) {
        const double *slopes = slopes_at(f, node_of(k, low, high));
        for (int j = 0; j < f->system->random_count; j++) f->sums[j] += half * KRONROD[k % 8] * slopes[2 + j];
    }
    return fine;
}

/* As in MultiBUGS, reversed limits do not change the sign. */
static double integral(function *f, const b2c_view *views) {
    const double a = element(&views[LOW], 0), b = element(&views[HIGH], 0), width = fabs(b - a) / FIRST_PANELS;
    double sum = isfinite(width) ? 0 : NAN;
    for (int k = 0; k < FIRST_PANELS && width > 0 && !isnan(sum); k++)
        sum += integrate(f, fmin(a, b) + k * width, k + 1 < FIRST_PANELS ? fmin(a, b) + (k + 1) * width : fmax(a, b),
                         element(&views[TOLERANCE], 0) / FIRST_PANELS, 0, 0);
    return sum;
}

static void keep_solution(b2c_state *state, const b2c_view *views, double result) {
    copy_out(views, &result, 1);
    state->failed_solutions += isnan(result) != 0;
}

void b2c_integral(b2c_state *state, const b2c_view *views, const b2c_system *system) {
    function f = opened(state, views + PARAMETERS, system);
    const double result = integral(&f, views);
    keep_solution(state, views, result);
}

void b2c_integral_adjoint(b2c_state *state, const b2c_view *views, const b2c_system *system) {
    const double adjoint = state->adjoint[views->start], a = element(&views[LOW], 0), b = element(&views[HIGH], 0);
    if (adjoint == 0) return;
    function f = opened(state, views + PARAMETERS, system);
    f.sums = f.slopes + 2 + system->random_count;
    for (int j = 0; j < system->random_count; j++) f.sums[j] = 0;
    integral(&f, views);
    for (int j = 0; j < system->random_count; j++)
        add_adjoint(state, &views[PARAMETERS + j], 0, 0, adjoint * f.sums[j]);
    add_adjoint(state, &views[LOW], 0, 0, (a < b ? -adjoint : adjoint) * value_at(&f, a));
    add_adjoint(state, &views[HIGH], 0, 0, (a < b ? adjoint : -adjoint) * value_at(&f, b));
}

/* Where f equals the level, to rounding: false position with the Illinois rule (Dowell and Jarratt 1971), and a
 * bisection at every fourth step. NaN unless the two ends lie on either side. */
static double root(const function *f, double level, double a, double b) {
    double at_a = value_at(f, a) - level, at_b = value_at(f, b) - level;
    if (at_a == 0) return a;
    if (isnan(at_a) || (at_b != 0 && (at_a < 0) == (at_b < 0))) return NAN;
    for (int step = 1; step < MOST_ROOT_STEPS && !isnan(at_b); step++) {
        if (at_b == 0 || fabs(b - a) <= 4 * DBL_EPSILON * fabs(b) + DBL_MIN) return b;
        double x = b - (b - a) * (at_b / (at_b - at_a));
        if (step % 4 == 0 || !(x > fmin(a, b) && x < fmax(a, b))) x = a + (b - a) / 2;
        const double at_x = value_at(f, x) - level;
        if ((at_x < 0) != (at_b < 0))
            a = b, at_a = at_b;
        else
            at_a = copysign(fmax(fabs(at_a) / 2, DBL_MIN), at_a);
        b = x, at_b = at_x;
    }
    return NAN;
}

void b2c_root(b2c_state *state, const b2c_view *views, const b2c_system *system) {
    const function f = opened(state, views + PARAMETERS, system);
    const double result = root(&f, 0, element(&views[LOW], 0), element(&views[HIGH], 0));
    keep_solution(state, views, result);
}

/* By the implicit function theorem. */
void b2c_root_adjoint(b2c_state *state, const b2c_view *views, const b2c_system *system) {
    const double adjoint = state->adjoint[views->start];
    const function f = opened(state, views + PARAMETERS, system);
    const double *slopes = slopes_at(&f, element(views, 0));
    for (int j = 0; j < system->random_count && adjoint != 0; j++)
        add_adjoint(state, &views[PARAMETERS + j], 0, 0, -adjoint * slopes[2 + j] / slopes[0]);
}

/* The least x from low to high whose cdf reaches the level. Steps that double find a bracket. */
static double quantile(const function *cdf, double level, double low, double high, int is_count) {
    if (!(level > 0 && level < 1)) return level == 0 ? low : level == 1 ? high : NAN;
    low = is_count ? ceil(low) - 1 : low, high = is_count ? floor(high) : high;
    double below = fmin(fmax(0, low), high), above = below;
    for (double step = 1; above < high && value_at(cdf, above) < level; step *= 2)
        below = above, above = fmin(above + step, high);
    for (double step = 1; below > low && value_at(cdf, below) >= level; step *= 2)
        above = below, below = fmax(below - step, low);
    if (!isfinite(above - below) || isnan(value_at(cdf, above))) return NAN;
    if (!is_count) return above == below ? above : root(cdf, level, below, above);
    for (double middle; (middle = floor(below + (above - below) / 2)) > below && middle < above;)
        *(value_at(cdf, middle) < level ? &below : &above) = middle;
    return fmax(above, low + 1);
}

/* The views are the result, the two ends, whether it is a count, and for a quantile the probability. */
void b2c_quantile_by_cdf(b2c_state *state, const b2c_view *views, const b2c_system *system) {
    const function cdf = opened(state, views + 5, system);
    const double x = quantile(&cdf, element(&views[4], 0), element(&views[LOW], 0), element(&views[HIGH], 0),
                              element(&views[3], 0) != 0);
    copy_out(views, &x, 1);
}

/* NaN so far out that the cdf is too coarse to invert. */
static double draw_between(b2c_rng *rng, const function *cdf, double low, double high, int is_count) {
    const double first = low > -INFINITY ? value_at(cdf, is_count ? ceil(low) - 1 : low) : 0,
                 last = value_at(cdf, high);
    const double level = fmin(first + b2c_uniform(rng) * (last - first), 1 - DBL_EPSILON);
    return last > first && first < 1 - 1e-13 ? quantile(cdf, level, low, high, is_count) : NAN;
}

void b2c_draw_by_cdf(b2c_state *state, const b2c_view *views, const b2c_system *system) {
    const function cdf = opened(state, views + 4, system);
    const double x =
        draw_between(state->rng, &cdf, element(&views[LOW], 0), element(&views[HIGH], 0), element(&views[3], 0) != 0);
    copy_out(views, &x, 1);
}

/* Within the cell's own bounds. If no draw can be made, it keeps its value. The parameters follow the result. */
void b2c_draw_tail_by_cdf(b2c_state *state, const b2c_view *views, const b2c_system *system) {
    const function cdf = opened(state, views + 1, system);
    const double x = draw_between(state->rng, &cdf, state->low[views->start], state->high[views->start], 0);
    if (!isnan(x)) copy_out(views, &x, 1);
}
