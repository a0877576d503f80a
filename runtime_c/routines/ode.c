/* Ordinary differential equations in blocks, at whose origins the state jumps. The first jump gives the initial state.
 *
 * Steps are explicit (Dormand and Prince 1980) until the problem proves stiff, and then linearly implicit. Gradients come
 * from the forward sensitivity equations, solved beside the state. Only the state steers the steps. */
#include <string.h>

#include "numerics/b2c_lu.h"
#include "routines/b2c_systems.h"

enum { RESULT, GRID, ORIGINS, TOLERANCE, PARAMETERS }; /* the views */
enum { STAGES = 7, EXTRAPOLATIONS = 6, MOST_STEPS = 100000, STIFF_STEPS = 12 };
enum { ORIGIN = -1, EVERY_BLOCK = -1 };

#define LOOSEST_TOLERANCE 1e-6
#define TIGHTEST_TOLERANCE 1e-12
#define NEGLIGIBLE 1e-9 /* beside the largest state, a smaller one is not held to a relative tolerance */
#define SAME_TIME 1e-10

/* An input that a sensitivity is taken in: a parameter, in one block or in all, or the origin of a block. */
typedef struct {
    int parameter, block;
} input;

/* A point is the state, then a row for each state with its sensitivities. */
typedef struct {
    const b2c_system *system;
    const b2c_view *views;
    input inputs[B2C_MOST_SENSITIVITIES];
    int input_count, length, block, steps_left, stiff_signs, is_stiff, knows_rate;
    double time, step, tolerance;
    double *in, *slopes, *point, *next, *error, *stage[STAGES], *jacobian, *lu, *pivots, *column;
} solver;

static double *take(double **room, int count) { return (*room += count) - count; }

static void lay_out(solver *ode, double *room) {
    const int n = ode->system->size;
    ode->length = n * (1 + ode->input_count);
    ode->in = take(&room, n + 1 + ode->system->parameter_count);
    ode->slopes = take(&room, n * slope_count(ode->system));
    ode->point = take(&room, ode->length), ode->next = take(&room, ode->length), ode->error = take(&room, ode->length);
    for (int k = 0; k < STAGES; k++) ode->stage[k] = take(&room, ode->length);
    ode->jacobian = take(&room, n * n), ode->lu = take(&room, n * n);
    ode->pivots = take(&room, n), ode->column = take(&room, n);
}

static void load_state(const solver *ode, double time, const double *point) {
    for (int i = 0; i < ode->system->size; i++) ode->in[i] = point[i];
    ode->in[ode->system->size] = time;
}

/* The sensitivities of a function whose Jacobian is in ode->slopes, by the chain rule. */
static void chain_rule(const solver *ode, const double *restrict point, double *restrict result) {
    const int n = ode->system->size, m = ode->input_count;
    for (int i = 0; i < n; i++) {
        const double *slopes = ode->slopes + i * slope_count(ode->system);
        double *row = result + n + i * m;
        for (int c = 0; c < m; c++) {
            const input by = ode->inputs[c];
            const int is_active = by.parameter != ORIGIN && (by.block == EVERY_BLOCK || by.block == ode->block);
            row[c] = is_active ? slopes[n + 1 + by.parameter] : 0;
        }
        for (int j = 0; j < n; j++)
            for (int c = 0; c < m && slopes[j] != 0; c++) row[c] += slopes[j] * point[n + j * m + c];
    }
}

static void rate(const solver *ode, double time, const double *point, double *result) {
    load_state(ode, time, point);
    ode->system->value(ode->in, result);
    if (!ode->input_count) return;
    ode->system->value_slopes(ode->in, ode->slopes);
    chain_rule(ode, point, result);
}

/* The largest error of the step to ode->next, as a multiple of what is allowed. */
static double relative_error(const solver *ode) {
    double largest = 0, worst = 0;
    for (int i = 0; i < ode->system->size; i++) largest = b2c_larger(largest, fabs(ode->next[i]));
    for (int i = 0; i < ode->system->size; i++) {
        const double scale = b2c_larger(fabs(ode->point[i]), fabs(ode->next[i])) + NEGLIGIBLE * largest + 1e-290;
        worst = b2c_larger(worst, fabs(ode->error[i]) / scale);
    }
    return largest < INFINITY ? worst / ode->tolerance : NAN;
}

/* Returns the step times the fastest rate of decay, by the estimate of Hairer and Wanner (1996, section IV.2). */
static double explicit_step(solver *ode, double h) {
    static const double times[STAGES] = {0, 0.2, 0.3, 0.8, 8.0 / 9, 1, 1};
    static const double weights[STAGES + 1][STAGES] = {
        {0},
        {0.2},
        {3.0 / 40, 9.0 / 40},
        {44.0 / 45, -56.0 / 15, 32.0 / 9},
        {19372.0 / 6561, -25360.0 / 2187, 64448.0 / 6561, -212.0 / 729},
        {9017.0 / 3168, -355.0 / 33, 46732.0 / 5247, 49.0 / 176, -5103.0 / 18656},
        {35.0 / 384, 0, 500.0 / 1113, 125.0 / 192, -2187.0 / 6784, 11.0 / 84},
        {71.0 / 57600, 0, -71.0 / 16695, 71.0 / 1920, -17253.0 / 339200, 22.0 / 525, -1.0 / 40}};
    const int n = ode->system->size;
    if (!ode->knows_rate) rate(ode, ode->time, ode->point, ode->stage[0]);
    ode->knows_rate = 1;
    for (int k = 1; k < STAGES; k++) {
        double *restrict at = k == STAGES - 1 ? ode->next : ode->error;
        for (int i = 0; i < ode->length; i++) {
            double sum = 0;
            for (int j = 0; j < k; j++) sum += weights[k][j] * ode->stage[j][i];
            at[i] = ode->point[i] + h * sum;
        }
        rate(ode, ode->time + times[k] * h, at, ode->stage[k]);
    }
    double change = 0, distance = 0;
    for (int i = 0; i < n; i++) {
        change += b2c_square(ode->stage[6][i] - ode->stage[5][i]), distance += b2c_square(ode->next[i] - ode->error[i]);
        ode->error[i] = 0;
        for (int j = 0; j < STAGES; j++) ode->error[i] += h * weights[STAGES][j] * ode->stage[j][i];
    }
    return distance > 0 ? h * sqrt(change / distance) : 0;
}

/* Multiply the state and each of its sensitivities by the inverse of the factorised matrix. */
static void solve_each(const solver *ode, double *point) {
    const int n = ode->system->size, m = ode->input_count;
    b2c_solve_lu(ode->lu, ode->pivots, n, point);
    for (int c = 0; c < m; c++) {
        for (int i = 0; i < n; i++) ode->column[i] = point[n + i * m + c];
        b2c_solve_lu(ode->lu, ode->pivots, n, ode->column);
        for (int i = 0; i < n; i++) point[n + i * m + c] = ode->column[i];
    }
}

/* Linearly implicit Euler steps, 1, 2, ... to the step, extrapolated (Deuflhard 1985). Its order does not need an exact
 * Jacobian, so the state's serves the sensitivities too. */
static void implicit_step(solver *ode, double h) {
    const int n = ode->system->size;
    double *change = ode->stage[EXTRAPOLATIONS];
    load_state(ode, ode->time, ode->point);
    ode->system->value_slopes(ode->in, ode->slopes);
    for (int i = 0; i < n; i++)
        memcpy(ode->jacobian + i * n, ode->slopes + i * slope_count(ode->system), (size_t)n * sizeof(double));
    for (int count = 1; count <= EXTRAPOLATIONS; count++) {
        const double small = h / count;
        double *at = memcpy(ode->stage[count - 1], ode->point, (size_t)ode->length * sizeof *at);
        for (int k = 0; k < n * n; k++) ode->lu[k] = (k % (n + 1) == 0) - small * ode->jacobian[k];
        if (!b2c_lu(ode->lu, n, ode->pivots)) {
            ode->next[0] = NAN;
            return;
        }
        for (int k = 1; k <= count; k++) {
            rate(ode, ode->time + k * small, at, change);
            solve_each(ode, change);
            for (int i = 0; i < ode->length; i++) at[i] += small * change[i];
        }
        for (int k = count - 1; k >= 1; k--) /* Aitken and Neville's table: stage[0] ends with the highest order */
            for (int i = 0; i < ode->length; i++)
                ode->stage[k - 1][i] = ode->stage[k][i] + (ode->stage[k][i] - ode->stage[k - 1][i]) * k / (count - k);
    }
    for (int i = 0; i < ode->length; i++)
        ode->next[i] = ode->stage[0][i], ode->error[i] = ode->stage[0][i] - ode->stage[1][i];
}

static void swap(double **a, double **b) {
    double *first = *a;
    *a = *b, *b = first;
}

/* Returns 0 if the end cannot be reached. */
static int advance(solver *ode, double end) {
    const double least = 1e-14 * fmax(fabs(end), end - ode->time); /* a step this short has met a jump in the rates */
    if (ode->step == 0) ode->step = (end - ode->time) / 8;
    while (ode->time < end) {
        const int is_last = 1.1 * ode->step >= end - ode->time;
        const double h = is_last ? end - ode->time : ode->step;
        double stiffness = 0;
        if (ode->is_stiff)
            implicit_step(ode, h);
        else
            stiffness = explicit_step(ode, h);
        const double error = relative_error(ode),
                     factor = isnan(error) ? 0.2 : 0.9 * pow(error + 1e-10, ode->is_stiff ? -1.0 / 6 : -0.2);
        const int is_accepted = error <= 1 || (ode->step <= least && error < 0.1 / ode->tolerance);
        if (--ode->steps_left < 0 || (!is_accepted && ode->step <= 1e-6 * least)) return 0;
        ode->step = fmax(h * fmin(fmax(factor, 0.2), 5), is_accepted ? fmax(is_last ? ode->step : 0, least) : 0);
        if (!is_accepted) continue;
        ode->time = is_last ? end : ode->time + h;
        swap(&ode->point, &ode->next);
        swap(&ode->stage[0], &ode->stage[STAGES - 1]);
        if (stiffness > 2.5 && end - ode->time > 20 * h && ++ode->stiff_signs >= STIFF_STEPS) ode->is_stiff = 1;
    }
    return 1;
}

/* A later origin leaves the state longer under the rates before it, and less long under those after it. */
static void shift_origin(solver *ode, int block, double sign) {
    const int n = ode->system->size, m = ode->input_count;
    for (int c = 0; c < m; c++) {
        if (ode->inputs[c].parameter != ORIGIN || ode->inputs[c].block != block) continue;
        load_state(ode, ode->time, ode->point);
        ode->system->value(ode->in, ode->column);
        for (int i = 0; i < n; i++) ode->point[n + i * m + c] += sign * ode->column[i];
    }
}

static void enter_block(solver *ode, int block) {
    const int n = ode->system->size, m = ode->input_count;
    if (block) shift_origin(ode, block, 1);
    load_parameters(ode->system, ode->views + PARAMETERS, ode->block = block, ode->in);
    load_state(ode, ode->time, ode->point);
    ode->system->jump(ode->in, ode->next);
    if (m) ode->system->jump_slopes(ode->in, ode->slopes), chain_rule(ode, ode->point, ode->next);
    for (int c = 0; c < m; c++)
        for (int i = 0; i < n && ode->inputs[c].parameter == ORIGIN && ode->inputs[c].block == block; i++)
            ode->next[n + i * m + c] += ode->slopes[i * slope_count(ode->system) + n];
    for (int i = 0; i < ode->length; i++) ode->point[i] += ode->next[i];
    shift_origin(ode, block, -1);
    ode->knows_rate = 0, ode->step = 0;
}

static void start(solver *ode, b2c_state *state) {
    lay_out(ode, state->work);
    memset(ode->point, 0, (size_t)ode->length * sizeof *ode->point);
    ode->tolerance = fmax(fmin(element(&ode->views[TOLERANCE], 0), LOOSEST_TOLERANCE), TIGHTEST_TOLERANCE);
    ode->time = element(&ode->views[ORIGINS], 0);
    ode->stiff_signs = ode->is_stiff = 0;
    enter_block(ode, 0);
}

/* Go on to one time of the grid, and leave each state's column in ode->column. Returns 0 if that fails. */
static int reach(solver *ode, int row) {
    const b2c_view *origins = &ode->views[ORIGINS];
    const double time = element(&ode->views[GRID], row);
    ode->steps_left = MOST_STEPS;
    while (ode->block + 1 < origins->rows && !(element(origins, ode->block + 1) > time + SAME_TIME)) {
        const double origin = element(origins, ode->block + 1);
        if (!(origin >= element(origins, ode->block)) || !advance(ode, origin)) return 0;
        enter_block(ode, ode->block + 1);
    }
    if (!(time >= ode->time - SAME_TIME && time < INFINITY) || !advance(ode, time)) return 0;
    ode->system->columns(ode->in, ode->column);
    for (int i = 0; i < ode->system->size; i++)
        if (!(ode->column[i] >= 1 && ode->column[i] <= ode->system->size)) return 0;
    return 1;
}

void b2c_ode(b2c_state *state, const b2c_view *views, const b2c_system *system) {
    solver ode = {.system = system, .views = views};
    int is_solved = views[ORIGINS].rows > 0;
    copy_out(views, NULL, 0);
    if (is_solved) start(&ode, state);
    for (int row = 0; row < views->rows && is_solved; row++) {
        is_solved = reach(&ode, row);
        for (int i = 0; i < system->size && is_solved; i++)
            views->plane[address(views, row, (int)ode.column[i] - 1)] = ode.point[i];
    }
    if (!is_solved) copy_out(views, NULL, 0);
}

static void pass_back(solver *ode, b2c_state *state) {
    const b2c_view *views = ode->views;
    const int n = ode->system->size, m = ode->input_count;
    start(ode, state);
    for (int row = 0; row < views->rows && reach(ode, row); row++)
        for (int i = 0; i < n; i++) {
            const double adjoint = state->adjoint[address(views, row, (int)ode->column[i] - 1)];
            for (int c = 0; c < m && adjoint != 0; c++) {
                const input by = ode->inputs[c];
                const b2c_view *view = &views[by.parameter == ORIGIN ? ORIGINS : PARAMETERS + by.parameter];
                add_adjoint(state, view, by.block == EVERY_BLOCK ? 0 : by.block, 0,
                            adjoint * ode->point[n + i * m + c]);
            }
        }
    ode->input_count = 0;
}

static void add_input(solver *ode, b2c_state *state, input by) {
    ode->inputs[ode->input_count++] = by;
    if (ode->input_count == B2C_MOST_SENSITIVITIES) pass_back(ode, state);
}

/* The slope in a time of the grid is the rate there. */
static void pass_back_to_grid(solver *ode, b2c_state *state) {
    const b2c_view *views = ode->views;
    start(ode, state);
    for (int row = 0; row < views->rows && reach(ode, row); row++) {
        rate(ode, ode->time, ode->point, ode->next);
        for (int i = 0; i < ode->system->size; i++)
            add_adjoint(state, &views[GRID], row, 0,
                        ode->next[i] * state->adjoint[address(views, row, (int)ode->column[i] - 1)]);
    }
}

void b2c_ode_adjoint(b2c_state *state, const b2c_view *views, const b2c_system *system) {
    solver ode = {.system = system, .views = views};
    if (!size_of(views) || isnan(views->plane[views->start])) return;
    for (int k = 0; k < system->random_count; k++) {
        const b2c_view *parameter = &views[PARAMETERS + k];
        for (int block = 0; block < parameter->rows; block++)
            add_input(&ode, state, (input){k, parameter->row_stride ? block : EVERY_BLOCK});
    }
    for (int block = 0; block < views[ORIGINS].rows && views[ORIGINS].plane == state->value; block++)
        add_input(&ode, state, (input){ORIGIN, block});
    if (ode.input_count) pass_back(&ode, state);
    if (views[GRID].plane == state->value) pass_back_to_grid(&ode, state);
}
