/* Ordinary differential equations in blocks, at whose origins the state jumps. The first jump gives the initial state.
 * This file gives rows to lanes, and leads each lane from one origin or time of its grid to the next. */
#include <string.h>

#include "routines/ode/b2c_ode.h"

enum { RESULT, GRID, ORIGINS, TOLERANCE, PARAMETERS }; /* the views */

enum { ORIGIN = -1, EVERY_BLOCK = -1 };

/* Steps are allowed as a solution gains ground, so that a wild proposal fails soon. */
enum { FIRST_STEPS = 10000, STEPS_PER_LEG = 100, STEPS_OVER_THE_GRID = 100000 };

#define LOOSEST_TOLERANCE 1e-6
#define TIGHTEST_TOLERANCE 1e-12
#define SAME_TIME 1e-10

/* A lane goes on to the next of these when one cannot serve it. After the last, it has failed. */
static b2c_ode_method *const METHODS[] = {b2c_advance_exponentially, b2c_advance_explicitly, b2c_advance_implicitly};
enum { FAILED = sizeof METHODS / sizeof *METHODS, FINISHED };

/* An input that a sensitivity is taken in: a parameter, in one block or in all, or the origin of a block. */
typedef struct {
    int parameter, block;
    double adjoint;
} input;

/* What one lane does: solve a row's system, or pass its adjoints back to some of its inputs. */
typedef struct {
    const b2c_view *views;
    input inputs[B2C_MOST_SENSITIVITIES];
    int input_count, serves_grid;
    int method, row, block;
} job;

typedef struct {
    b2c_ode_solver ode;
    b2c_state *state;
    job jobs[B2C_LANES];
    int is_adjoint;
    b2c_pack is_jumping, *columns;
} batch;

static int view_count(const b2c_equations *equations) { return PARAMETERS + equations->parameter_count; }
static b2c_pack *take(b2c_pack **room, int count) { return (*room += count) - count; }

/* The scratch space begins with the views of the rows that wait. */
static void lay_out(batch *self) {
    b2c_ode_solver *ode = &self->ode;
    const b2c_equations *equations = ode->equations;
    b2c_pack *room = (void *)((b2c_view *)(void *)self->state->work + B2C_LANES * view_count(equations));
    ode->size = equations->size, ode->length = ode->size * (1 + ode->sensitivities);
    ode->point = take(&room, ode->length);
    ode->parameters = take(&room, 1 + equations->parameter_count);
    ode->directions = take(&room, ode->sensitivities * (1 + equations->random_count));
    clear(ode->point, (int)(room - ode->point));
    ode->next = take(&room, ode->length), ode->error = take(&room, ode->length);
    for (int k = 0; k < STAGES; k++) ode->stage[k] = take(&room, ode->length);
    self->columns = take(&room, ode->size);
    ode->matrices = room;
}

static b2c_pack *direction(const b2c_ode_solver *ode, int c) {
    return ode->directions + c * (1 + ode->equations->random_count);
}

static void load_block(batch *self, int lane) {
    const b2c_ode_solver *ode = &self->ode;
    const job *own = &self->jobs[lane];
    for (int k = 0; k < ode->equations->parameter_count; k++)
        ode->parameters[1 + k].at[lane] = element(&own->views[PARAMETERS + k], own->block);
    for (int c = 0; c < own->input_count; c++) {
        const input by = own->inputs[c];
        direction(ode, c)[1 + by.parameter].at[lane] = by.block == EVERY_BLOCK || by.block == own->block;
    }
}

/* A later origin leaves the state longer under the rates before it, and less long under those after it. */
static void shift_origins(batch *self, int ahead, double sign) {
    b2c_ode_solver *ode = &self->ode;
    int knows_rates = 0;
    for (int lane = 0; lane < ode->lane_count; lane++) {
        const job *own = &self->jobs[lane];
        for (int c = 0; c < own->input_count && self->is_jumping.at[lane] != 0 && own->block >= 0; c++) {
            if (own->inputs[c].parameter != ORIGIN || own->inputs[c].block != own->block + ahead) continue;
            if (!knows_rates++) rates_at(ode, ode->point, ode->next);
            for (int i = 0; i < ode->size; i++)
                ode->point[(c + 1) * ode->size + i].at[lane] += sign * ode->next[i].at[lane];
        }
    }
}

static void enter_blocks(batch *self) {
    b2c_ode_solver *ode = &self->ode;
    ode->parameters[0] = ode->time;
    shift_origins(self, 1, 1);
    for (int lane = 0; lane < ode->lane_count; lane++)
        if (self->is_jumping.at[lane] != 0) self->jobs[lane].block++, ode->step.at[lane] = 0, load_block(self, lane);
    ode->equations->jump(ode->point, ode->parameters, ode->directions, ode->next, ode->sensitivities, ode->lane_count);
    for (int i = 0; i < ode->length; i++)
        EACH_LANE(lane) ode->next[i].at[lane] += ode->point[i].at[lane];
    copy_where(&self->is_jumping, ode->point, ode->next, ode->length);
    for (int c = 0; c < ode->sensitivities; c++) clear(direction(ode, c), 1);
    shift_origins(self, 0, -1);
    clear(&self->is_jumping, 1);
    ode->knows_rate = 0;
}

static int cell_of(const batch *self, int lane, int i) {
    return address(self->jobs[lane].views, self->jobs[lane].row, (int)self->columns[i].at[lane] - 1);
}

/* Returns whether the state is finite. */
static int store_row(const batch *self, int lane) {
    int is_finite = 1;
    for (int i = 0; i < self->ode.size; i++) {
        const double value = self->ode.point[i].at[lane];
        self->jobs[lane].views->plane[cell_of(self, lane, i)] = value, is_finite &= fabs(value) < INFINITY;
    }
    return is_finite;
}

/* The slope in a time of the grid is the rate there. */
static void pass_row_back(batch *self, int lane) {
    b2c_ode_solver *ode = &self->ode;
    job *own = &self->jobs[lane];
    if (own->serves_grid) ode->parameters[0] = ode->time, rates_at(ode, ode->point, ode->next);
    for (int i = 0; i < ode->size; i++) {
        const double adjoint = self->state->adjoint[cell_of(self, lane, i)];
        if (adjoint == 0) continue;
        for (int c = 0; c < own->input_count; c++)
            own->inputs[c].adjoint += adjoint * ode->point[(c + 1) * ode->size + i].at[lane];
        if (own->serves_grid) add_adjoint(self->state, &own->views[GRID], own->row, 0, adjoint * ode->next[i].at[lane]);
    }
}

static void begin_leg(b2c_ode_solver *ode, int lane, double end) {
    const double length = end - ode->time.at[lane];
    ode->end.at[lane] = end, ode->is_moving.at[lane] = 1, ode->steps_left.at[lane] += STEPS_PER_LEG;
    ode->least_step.at[lane] = 1e-14 * b2c_larger(fabs(end), length);
    if (ode->step.at[lane] == 0) ode->step.at[lane] = length / 8;
}

/* Deal with what is due at a lane's time. It is then moving, or ready to jump, or done. */
static void attend(batch *self, int lane) {
    job *own = &self->jobs[lane];
    const b2c_view *origins = &own->views[ORIGINS];
    const double now = self->ode.time.at[lane];
    for (; own->row < own->views->rows; own->row++) {
        const double time = element(&own->views[GRID], own->row);
        const int is_origin = own->block + 1 < origins->rows && !(element(origins, own->block + 1) > time + SAME_TIME);
        const double end = is_origin ? element(origins, own->block + 1) : time;
        if (!(end >= (is_origin ? element(origins, own->block) : now - SAME_TIME) && end < INFINITY)) break;
        if (end > now || is_origin) {
            if (end > now)
                begin_leg(&self->ode, lane, end);
            else
                self->is_jumping.at[lane] = 1;
            return;
        }
        if (self->is_adjoint)
            pass_row_back(self, lane);
        else if (!store_row(self, lane))
            break;
    }
    own->method = own->row < own->views->rows ? FAILED : FINISHED;
}

/* Returns whether any lane is left for this method to move. */
static int attend_all(batch *self, int method) {
    b2c_ode_solver *ode = &self->ode;
    for (;;) {
        int jumping = 0, moving = 0;
        for (int lane = 0; lane < ode->lane_count; lane++) {
            job *own = &self->jobs[lane];
            if (ode->is_beyond_method.at[lane] != 0)
                own->method = ode->steps_left.at[lane] < 0 ? FAILED : method + 1, ode->is_beyond_method.at[lane] = 0;
            if (own->method == method && ode->is_moving.at[lane] == 0) attend(self, lane);
            jumping |= self->is_jumping.at[lane] != 0, moving |= ode->is_moving.at[lane] != 0;
        }
        if (!jumping) return moving;
        enter_blocks(self);
    }
}

static void start(batch *self) {
    b2c_ode_solver *ode = &self->ode;
    lay_out(self);
    for (int lane = 0; lane < ode->lane_count; lane++) {
        job *own = &self->jobs[lane];
        const double tolerance = element(&own->views[TOLERANCE], 0);
        own->row = 0, own->block = -1, own->method = own->views[ORIGINS].rows > 0 ? !ode->equations->is_linear : FAILED;
        if (own->method == FAILED) continue;
        ode->tolerance.at[lane] =
            tolerance < LOOSEST_TOLERANCE ? b2c_larger(tolerance, TIGHTEST_TOLERANCE) : LOOSEST_TOLERANCE;
        ode->time.at[lane] = element(&own->views[ORIGINS], 0), self->is_jumping.at[lane] = 1;
        const double span =
            own->views->rows ? element(&own->views[GRID], own->views->rows - 1) - ode->time.at[lane] : 0;
        ode->steps_left.at[lane] = FIRST_STEPS,
        ode->steps_per_time.at[lane] = span > 0 ? STEPS_OVER_THE_GRID / span : 0;
    }
    enter_blocks(self);
    ode->equations->columns(ode->point, ode->parameters, NULL, self->columns, 0, ode->lane_count);
    for (int i = 0; i < ode->size; i++)
        for (int lane = 0; lane < ode->lane_count; lane++)
            if (!(self->columns[i].at[lane] >= 1 && self->columns[i].at[lane] <= ode->size))
                self->jobs[lane].method = FAILED;
}

static void finish(const batch *self, const job *own) {
    if (own->method == FAILED && !self->is_adjoint) copy_out(own->views, NULL, 0), self->state->failed_solutions++;
    for (const input *by = own->inputs; by != own->inputs + own->input_count; by++)
        add_adjoint(self->state, &own->views[by->parameter == ORIGIN ? ORIGINS : PARAMETERS + by->parameter],
                    by->block == EVERY_BLOCK ? 0 : by->block, 0, by->adjoint);
}

static void empty(batch *self, const b2c_equations *equations) {
    self->ode = (b2c_ode_solver){.equations = equations};
    clear(&self->is_jumping, 1);
}

/* Do the jobs that have been added. */
static void run(batch *self) {
    b2c_ode_solver *ode = &self->ode;
    if (!ode->lane_count) return;
    start(self);
    for (int method = 0; method < FAILED; method++, ode->knows_rate = 0)
        while (attend_all(self, method)) METHODS[method](ode);
    for (int lane = 0; lane < ode->lane_count; lane++) finish(self, &self->jobs[lane]);
    empty(self, ode->equations);
}

static job *add_job(batch *self, const b2c_view *views) {
    if (self->ode.lane_count == B2C_LANES) run(self);
    job *added = &self->jobs[self->ode.lane_count++];
    added->views = views, added->input_count = added->serves_grid = 0;
    return added;
}

/* Keep a row's views. Returns how many rows are to be solved now: none until the lanes are full, or the rows end. */
static int enqueue(b2c_state *state, const b2c_view *views, const b2c_equations *equations, int row, int row_count) {
    const int lane = row % B2C_LANES, count = view_count(equations);
    memcpy((b2c_view *)(void *)state->work + lane * count, views, (size_t)count * sizeof *views);
    return lane + 1 == B2C_LANES || row + 1 == row_count ? lane + 1 : 0;
}

static const b2c_view *waiting(const batch *self, int k) {
    return (const b2c_view *)(const void *)self->state->work + k * view_count(self->ode.equations);
}

void b2c_ode(b2c_state *state, const b2c_view *views, const b2c_equations *equations, int row, int row_count) {
    const int count = enqueue(state, views, equations, row, row_count);
    if (!count) return;
    batch self;
    self.state = state, self.is_adjoint = 0;
    empty(&self, equations);
    for (int k = 0; k < count; k++) add_job(&self, waiting(&self, k));
    run(&self);
}

/* The view of each random parameter, and then of the origins. It has an input for each row, if its cells can move. */
static int inputs_in(const batch *self, const b2c_view *views, int k) {
    const b2c_view *view = &views[k < self->ode.equations->random_count ? PARAMETERS + k : ORIGINS];
    return view->plane == self->state->value ? view->rows : 0;
}

/* A row takes as many lanes as are its share, so that a lone system has its sensitivities side by side. */
static void add_adjoint_jobs(batch *self, const b2c_view *views, int share) {
    const int random_count = self->ode.equations->random_count;
    int total = 0;
    for (int k = 0; k <= random_count; k++) total += inputs_in(self, views, k);
    const int needed = (total + share - 1) / share,
              quota = needed < B2C_MOST_SENSITIVITIES ? needed : B2C_MOST_SENSITIVITIES;
    job *own = add_job(self, views);
    own->serves_grid = views[GRID].plane == self->state->value;
    for (int k = 0; k <= random_count; k++)
        for (int block = 0; block < inputs_in(self, views, k); block++) {
            if (own->input_count == quota) own = add_job(self, views);
            own->inputs[own->input_count++] =
                k == random_count ? (input){ORIGIN, block, 0}
                                  : (input){k, views[PARAMETERS + k].row_stride ? block : EVERY_BLOCK, 0};
            if (own->input_count > self->ode.sensitivities) self->ode.sensitivities = own->input_count;
        }
}

void b2c_ode_adjoint(b2c_state *state, const b2c_view *views, const b2c_equations *equations, int row, int row_count) {
    const int count = enqueue(state, views, equations, row, row_count);
    if (!count) return;
    batch self;
    self.state = state, self.is_adjoint = 1;
    empty(&self, equations);
    for (int k = 0; k < count; k++) {
        const b2c_view *own = waiting(&self, k);
        if (size_of(own) && !isnan(own->plane[own->start])) add_adjoint_jobs(&self, own, B2C_LANES / count);
    }
    run(&self);
}
