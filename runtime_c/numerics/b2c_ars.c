/* Three additions to Gilks (1992) let it start anywhere, at any scale:
 * - a point far below the top becomes a bound, so that the points kept are all of like density;
 * - while the envelope is loose, points are placed by stepping out or bisecting, and are not proposals;
 * - chords are extended as steeply as rounding in the log densities allows, so that the envelope stays above. */
#include "numerics/b2c_ars.h"

#include <float.h>

#include "numerics/b2c_math.h"

enum { GAVE_UP = -1, EVALUATE = 0, DRAWN = 1 };
enum { LEFT, RIGHT };
enum { MOST_EVALUATIONS = 3000, MOST_PIECES = 2 * B2C_ARS_POINTS, PIECE_BATCH = 8 };

#define FIRST_STEP 1.2      /* in units of the caller's scale */
#define NEGLIGIBLE_DROP 60. /* by concavity, under exp(-60) of the mass lies beyond a point this far below the top */
#define LOOSE_RISE 3.       /* an envelope this far above the top is refined before it is used */
#define LOOSE_REACH 4.      /* and so is one whose tail is this many times as long as the points' span */

/* Each piece is a line that falls from peak at origin, at rate, for the signed distance extent. */
typedef struct {
    int count;
    double origin[MOST_PIECES], extent[MOST_PIECES], peak[MOST_PIECES], rate[MOST_PIECES];
    int interval[MOST_PIECES]; /* the piece lies between this point and the next; -1 for a tail */
} envelope;

/* The rounding error allowed for in a log density. */
static double noise(const b2c_ars *ars) { return 1e-9 + 2e-14 * fabs(ars->top); }

static double outwards(int side) { return side == LEFT ? -1 : 1; }
static int outermost(const b2c_ars *ars, int side) { return side == LEFT ? 0 : ars->count - 1; }

static double gap_to_bound(const b2c_ars *ars, int side) {
    return fabs(ars->sides[side].bound - ars->x[outermost(ars, side)]);
}

/* The fastest that the log density can rise past point `to`, going away from point `from`. */
static double rise_past(const b2c_ars *ars, int from, int to) {
    return (ars->h[to] - ars->h[from] + 2 * noise(ars)) / fabs(ars->x[to] - ars->x[from]);
}

static double rise_outwards(const b2c_ars *ars, int side) {
    int last = outermost(ars, side);
    return ars->count < 2 ? 0 : rise_past(ars, side == LEFT ? 1 : last - 1, last);
}

static double chord_at(const b2c_ars *ars, int left, int right, double x) {
    return ars->h[left] + (ars->h[right] - ars->h[left]) * ((x - ars->x[left]) / (ars->x[right] - ars->x[left]));
}

static void remove_outermost(b2c_ars *ars, int side) {
    ars->sides[side].bound = ars->x[outermost(ars, side)];
    ars->count--;
    for (int i = 0; side == LEFT && i < ars->count; i++) {
        ars->x[i] = ars->x[i + 1];
        ars->h[i] = ars->h[i + 1];
    }
}

/* Record the log density at ars->point. Returns 0 if it contradicts concavity or there is no room. */
static int add_point(b2c_ars *ars, double h) {
    double x = ars->point, slack = 1e-6 + 4 * noise(ars);
    int n = ars->count, at = 0;
    while (at < n && ars->x[at] < x) at++;
    if (at < n && ars->x[at] == x) return 1;

    int is_negligible = !(h >= ars->top - NEGLIGIBLE_DROP - slack);
    if (at == 0 || at == n) {
        b2c_ars_side *side = &ars->sides[at == 0 ? LEFT : RIGHT];
        side->fraction = is_negligible ? side->fraction / 4 : 0.5;
        if (is_negligible) {
            side->bound = x;
            return 1;
        }
    }
    if (is_negligible || n == B2C_ARS_POINTS) return 0;

    for (int i = n; i > at; i--) {
        ars->x[i] = ars->x[i - 1];
        ars->h[i] = ars->h[i - 1];
    }
    ars->x[at] = x;
    ars->h[at] = h;
    ars->count++;
    if (h > ars->top) ars->top = h;

    double lowest = ars->top - NEGLIGIBLE_DROP - 4 * noise(ars);
    for (int i = at > 1 ? at - 1 : 1; i <= at + 1 && i < n; i++) {
        if (ars->h[i] < chord_at(ars, i - 1, i + 1, ars->x[i]) - slack - 4 * noise(ars)) return 0;
    }
    for (int side = LEFT; side <= RIGHT; side++) {
        while (ars->h[outermost(ars, side)] < lowest) remove_outermost(ars, side);
    }
    return 1;
}

/* How far the envelope's tail on one side carries mass; INFINITY if it also rises too high. */
static double reach(const b2c_ars *ars, int side) {
    double gap = gap_to_bound(ars, side), rise = rise_outwards(ars, side);
    if (rise < 0) return -rise * gap > 1 ? -1 / rise : gap;
    return rise * gap > LOOSE_RISE ? INFINITY : gap;
}

/* Choose a point past the outermost. If no double lies between that and the bound, close the gap and return 0. */
static int step_out(b2c_ars *ars, int which) {
    b2c_ars_side *side = &ars->sides[which];
    double from = ars->x[outermost(ars, which)], step = side->step, most = side->fraction * gap_to_bound(ars, which);
    double least = DBL_EPSILON * fabs(from) + DBL_MIN;
    step = step < most ? step : most;
    step = step > least ? step : least;
    side->step = step * side->growth;
    side->growth *= 2;
    ars->point = from + outwards(which) * step;
    if (isinf(ars->point) || (ars->point > ars->sides[LEFT].bound && ars->point < ars->sides[RIGHT].bound)) return 1;
    side->bound = from;
    return 0;
}

static int bisect(b2c_ars *ars, int interval) {
    ars->point = 0.5 * ars->x[interval] + 0.5 * ars->x[interval + 1];
    return ars->point > ars->x[interval] && ars->point < ars->x[interval + 1] ? EVALUATE : GAVE_UP;
}

static void add_piece(envelope *hull, const b2c_ars *ars, int point, double extent, double rise, int interval) {
    if (extent == 0) return;
    int i = hull->count++, rises = rise > 0;
    hull->origin[i] = rises ? ars->x[point] + extent : ars->x[point];
    hull->peak[i] = rises ? ars->h[point] + rise * fabs(extent) : ars->h[point];
    hull->extent[i] = rises ? -extent : extent;
    hull->rate[i] = fabs(rise) + DBL_MIN;
    hull->interval[i] = interval;
}

/* Between two points the log density is below the extensions of both neighbouring chords. */
static void build_envelope(envelope *hull, const b2c_ars *ars) {
    int last = ars->count - 1;
    hull->count = 0;
    for (int side = LEFT; side <= RIGHT; side++) {
        double extent = outwards(side) * gap_to_bound(ars, side);
        add_piece(hull, ars, outermost(ars, side), extent, rise_outwards(ars, side), -1);
    }
    for (int i = 0; i < last; i++) {
        double width = ars->x[i + 1] - ars->x[i], crossing = i == 0 ? 0 : width;
        double from_left = i > 0 ? rise_past(ars, i - 1, i) : 0;
        double from_right = i + 1 < last ? rise_past(ars, i + 2, i + 1) : 0;
        if (i > 0 && i + 1 < last) {
            crossing = (ars->h[i + 1] - ars->h[i] + from_right * width) / (from_left + from_right);
            crossing = !(crossing > 0) ? 0 : crossing < width ? crossing : width;
        }
        add_piece(hull, ars, i, crossing, from_left, i);
        add_piece(hull, ars, i + 1, crossing - width, from_right, i);
    }
}

/* Draw from the envelope, and accept at once below the chord (the squeeze). */
static int propose(b2c_ars *ars, b2c_rng *rng, envelope *hull) {
    double share[MOST_PIECES], mass[MOST_PIECES], total = 0, top = ars->top;
    for (int i = hull->count; i % PIECE_BATCH; i++) hull->extent[i] = hull->peak[i] = hull->rate[i] = 1;
    for (int first = 0; first < hull->count; first += PIECE_BATCH) {
#pragma omp simd
        for (int i = first; i < first + PIECE_BATCH; i++) {
            share[i] = -b2c_expm1(-hull->rate[i] * fabs(hull->extent[i])); /* of an endless exponential tail */
            mass[i] = b2c_exp(hull->peak[i] - top) * share[i] / hull->rate[i];
        }
    }
    for (int i = 0; i < hull->count; i++) mass[i] = total += mass[i];

    double target = total * b2c_uniform(rng);
    int piece = 0;
    for (int i = 0; i < hull->count - 1; i++) piece += mass[i] < target;
    double fall = -b2c_log1p(-share[piece] * b2c_uniform(rng));
    double x = hull->origin[piece] + copysign(fall / hull->rate[piece], hull->extent[piece]);
    if (!(x > ars->sides[LEFT].bound)) x = nextafter(ars->sides[LEFT].bound, INFINITY); /* by rounding alone */
    if (!(x < ars->sides[RIGHT].bound)) x = nextafter(ars->sides[RIGHT].bound, -INFINITY);
    if (!(total > 0 && total < INFINITY)) return GAVE_UP;

    int interval = hull->interval[piece];
    ars->point = x;
    ars->envelope = hull->peak[piece] - fall;
    ars->level = ars->envelope - b2c_exponential(rng);
    return interval >= 0 && ars->level <= chord_at(ars, interval, interval + 1, x) ? DRAWN : EVALUATE;
}

static int choose_point(b2c_ars *ars, b2c_rng *rng) {
    ars->level = ars->envelope = INFINITY; /* unless the point is a proposal */
    double span = ars->x[ars->count - 1] - ars->x[0];
    for (;;) {
        double left = reach(ars, LEFT), right = reach(ars, RIGHT), longer = left > right ? left : right;
        if (!(longer > (ars->count < 3 ? 0.5 : LOOSE_REACH) * span)) break;
        if (step_out(ars, left > right ? LEFT : RIGHT)) return isfinite(ars->point) ? EVALUATE : GAVE_UP;
    }
    if (ars->count == 1) { /* all the mass rounds to one double */
        ars->point = ars->x[0];
        return DRAWN;
    }
    if (ars->count == 2) return bisect(ars, 0);

    envelope hull;
    build_envelope(&hull, ars);
    for (int i = 0; i < hull.count; i++) {
        if (hull.interval[i] >= 0 && hull.peak[i] > ars->top + LOOSE_RISE) return bisect(ars, hull.interval[i]);
    }
    return noise(ars) < 0.5 ? propose(ars, rng, &hull) : GAVE_UP;
}

double b2c_ars_begin(b2c_ars *ars, b2c_rng *rng, double x, double log_density, double scale, double low, double high) {
    double step = scale > 0 && scale < 1e300 ? FIRST_STEP * scale : 1;
    ars->sides[LEFT] = (b2c_ars_side){low, step, 1.5, 0.5};
    ars->sides[RIGHT] = (b2c_ars_side){high, step, 1.5, 0.5};
    ars->start = ars->x[0] = x;
    ars->top = ars->h[0] = log_density;
    ars->count = 1;
    int is_legal = isfinite(x) && isfinite(log_density) && low <= x && x <= high;
    is_legal = is_legal && choose_point(ars, rng) != GAVE_UP;
    ars->evaluations = is_legal ? 0 : MOST_EVALUATIONS;
    return is_legal ? ars->point : x;
}

int b2c_ars_next(b2c_ars *ars, b2c_rng *rng, double log_density, double *x) {
    int status = GAVE_UP;
    if (ars->evaluations++ < MOST_EVALUATIONS && log_density != INFINITY &&
        !(log_density > ars->envelope + 1e-6 + 4 * noise(ars))) {
        if (log_density >= ars->level) {
            status = DRAWN;
        } else if (add_point(ars, log_density)) {
            status = choose_point(ars, rng);
        }
    }
    *x = status == GAVE_UP ? ars->start : ars->point;
    return status;
}
