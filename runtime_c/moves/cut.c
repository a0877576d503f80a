/* The sites below a `cut`, by a nested chain.
 *
 * Their target jumps whenever what lies above the cut moves, so a single sweep would lag behind it (Plummer 2015). Each
 * iteration therefore sweeps them until they have forgotten where they were. Warm-up doubles the number of sweeps until
 * the cells move no further in the last three quarters of them than in the last quarter. */
#include "moves/gibbs/b2c_sweeper.h"

enum { FEWEST_SWEEPS = 4, UNTUNED_SWEEPS = 64, MOST_SWEEPS = 4096, TRIALS = 100, MOST_WATCHED = 32 };
static const double MOST_EXCESS = 1.8; /* of those two squared distances: what noise allows over so many trials */

typedef struct {
    b2c_sweeper sweeper;
    int depth, sweeps, is_tuned;
} nested;

static const char *propose(b2c_planner *planner) {
    const b2c_model *model = planner->model;
    const int deepest = model->colours.count ? model->colours.at[model->colours.count - 1].kind.cut_depth : 0;
    for (int depth = 1; depth <= deepest; depth++) {
        int *plan = B2C_NEW(&planner->model->arena, int, 1);
        *plan = depth;
        b2c_add_move(planner, (b2c_move){.role = B2C_ALWAYS, .plan = plan});
    }
    return deepest ? NULL : "no unknown lies below a cut";
}

static void *create(const b2c_move *move, b2c_context *context) {
    nested *self = B2C_NEW(context->arena, nested, 1);
    *self = (nested){b2c_new_sweeper(context), *(const int *)move->plan, UNTUNED_SWEEPS, 0};
    return self;
}

static double run(nested *self, b2c_context *context, int sweeps) {
    double work = 0;
    for (int k = 0; k < sweeps; k++) work += b2c_sweep(&self->sweeper, context, B2C_ALL_SITES, self->depth);
    return work;
}

static void step(void *own, b2c_context *context, b2c_move_info *info) {
    nested *self = own;
    info->work += run(self, context, context->phase < B2C_TUNING ? FEWEST_SWEEPS : self->sweeps);
}

/* The cells at this depth: all of them, and a few of each colour to watch. */
static void list_cells(const nested *self, b2c_arena *scratch, b2c_ints *all, b2c_ints *watched) {
    const b2c_model *model = self->sweeper.model;
    for (const b2c_colour *colour = model->colours.at; colour != model->colours.at + model->colours.count; colour++)
        for (int k = 0; colour->kind.cut_depth == self->depth && k < colour->cells.count; k++) {
            const int cell = B2C_PUSH(scratch, *all) = colour->cells.column->cell[k];
            if (k < MOST_WATCHED / 8 && !colour->kind.is_discrete && watched->count < MOST_WATCHED)
                B2C_PUSH(scratch, *watched) = cell;
        }
}

/* The log density comes last. */
static void look(b2c_context *context, const b2c_ints *watched, double *seen) {
    for (int k = 0; k < watched->count; k++)
        seen[k] = b2c_to_unconstrained(&context->model->graph, watched->at[k], context->position.value[watched->at[k]]);
    seen[watched->count] = b2c_log_joint(context);
}

static int forgets(nested *self, b2c_context *context, const b2c_window *window) {
    b2c_ints all = {0}, watched = {0};
    double seen[3][MOST_WATCHED + 1], far[MOST_WATCHED + 1] = {0}, near[MOST_WATCHED + 1] = {0};
    double *value = context->position.value;
    list_cells(self, context->scratch, &all, &watched);
    double *kept = B2C_NEW(context->scratch, double, all.count);
    for (int trial = 0; trial < TRIALS; trial++) {
        for (int k = 0; k < all.count; k++) kept[k] = value[all.at[k]];
        b2c_restore_unknowns(context, b2c_state_at(window, (int)(b2c_uniform(&context->rng) * window->stored)));
        for (int k = 0; k < all.count; k++) value[all.at[k]] = kept[k];
        b2c_refresh_all(context);
        for (int part = 0; part < 3; part++) {
            run(self, context, self->sweeps / (part == 1 ? 2 : 4));
            look(context, &watched, seen[part]);
        }
        for (int k = 0; k <= watched.count; k++)
            far[k] += b2c_square(seen[2][k] - seen[0][k]), near[k] += b2c_square(seen[2][k] - seen[1][k]);
    }
    for (int k = 0; k <= watched.count; k++)
        if (far[k] > MOST_EXCESS * near[k]) return 0;
    return 1;
}

static b2c_adaptation adapt(void *own, b2c_context *context, const b2c_window *window) {
    nested *self = own;
    if (self->is_tuned) return (b2c_adaptation){1, 0, NULL};
    for (self->sweeps = FEWEST_SWEEPS; self->sweeps < MOST_SWEEPS && !forgets(self, context, window);)
        self->sweeps *= 2;
    self->sweeps = (int)fmin(2 * self->sweeps, MOST_SWEEPS); /* for a margin */
    self->is_tuned = 1;
    return (b2c_adaptation){1, 0, NULL};
}

static void archive(void *own, b2c_archive *archive) {
    nested *self = own;
    b2c_archive_sweeper(&self->sweeper, archive);
    B2C_ARCHIVE(archive, "sweeps", self->sweeps);
    B2C_ARCHIVE_TUNING(archive, "is tuned", self->is_tuned);
}

static void describe(void *own, b2c_context *context, b2c_findings *findings) {
    const nested *self = own;
    (void)context;
    findings->moves.at[findings->moves.count - 1].steps = self->sweeps;
    b2c_describe_sweeper(&self->sweeper, findings);
    if (self->sweeps < MOST_SWEEPS) return;
    b2c_text text = b2c_add_remark(findings, B2C_LAGS_BELOW_CUT);
    b2c_say(&text, "the unknowns below a cut mix too slowly to keep up with those above it");
}

const b2c_move_type b2c_cut_move = {
    .name = "nested sweeps below a cut",
    .key = "cut",
    .propose = propose,
    .create = create,
    .step = step,
    .adapt = adapt,
    .archive = archive,
    .describe = describe,
};
