#include <string.h>

#include "target/filter/b2c_filter.h"
#include "target/marginal/b2c_marginal.h"
#include "target/transform/b2c_transform.h"

static const double ROUNDING = 1e-12;     /* of a spread to a value, at which four digits of the coordinate are left */
static const double LARGEST_COUNT = 1e11; /* beyond which its log factorial is mostly rounding error */

double *b2c_new_vector(const b2c_target *target) {
    return B2C_NEW(target->context->arena, double, target->plan->slot_count + 2 * B2C_LANES);
}

static void lay_out_blocks(b2c_target *target) {
    const b2c_model *model = target->context->model;
    double *next = target->blocks = B2C_NEW(target->context->arena, double, target->plan->block_size);
    target->state.blocks = B2C_NEW(target->context->arena, double *, model->plane_size);
    for (int k = 0; k < target->plan->vectors.count; k++) {
        const b2c_cells cells = b2c_cells_of(&model->graph, target->plan->vectors.at[k], 0);
        target->state.blocks[cells.start] = next;
        next += b2c_block_size(cells.count);
    }
}

b2c_target *b2c_new_target(const b2c_target_plan *plan, b2c_context *context) {
    b2c_arena *arena = context->arena;
    b2c_target *target = B2C_NEW(arena, b2c_target, 1);
    *target = (b2c_target){.plan = plan, .context = context, .size = plan->size, .state = context->workspace};
    target->marginal = plan->options & B2C_MARGINALISES ? context->marginal : NULL;
    double **vectors[] = {&target->q, &target->natural, &target->spare, &target->unused_gradient, &target->sign};
    for (size_t k = 0; k < sizeof vectors / sizeof *vectors; k++) *vectors[k] = b2c_new_vector(target);
    target->metric = b2c_new_metric(arena, plan->size, plan->shared_count, &plan->groups, plan->whole_work);
    target->metric.crew = &context->crew;
    target->state.pseudo_precision = B2C_NEW(arena, double, context->model->plane_size);
    target->state.pseudo_shift = B2C_NEW(arena, double, context->model->plane_size);
    target->transforms = B2C_NEW(arena, void *, B2C_TRANSFORM_COUNT);
    for (int t = 0; t < B2C_TRANSFORM_COUNT; t++)
        if (plan->transforms[t]) target->transforms[t] = b2c_transforms[t]->create(plan->transforms[t], arena);
    if (plan->vectors.count) lay_out_blocks(target);
    if (plan->filter) target->filter = b2c_new_filter(plan->filter, target);
    target->slots = plan->slots;
    target->relabelled_slots = B2C_NEW(arena, int, plan->slot_count);
    target->relabelled_column.cell = target->relabelled_slots;
    return target;
}

double b2c_constrain(b2c_target *target, const double *q) {
    double log_jacobian = 0;
    memcpy(target->natural, q, (size_t)target->size * sizeof *q);
    for (int t = 0; t < B2C_TRANSFORM_COUNT; t++)
        if (target->transforms[t])
            log_jacobian += b2c_transforms[t]->constrain(target->transforms[t], q, target->natural);
    return log_jacobian;
}

static void clear_padding(const b2c_target *target, double *vector) {
    memset(vector + target->size, 0, (size_t)(target->plan->slot_count - target->size + B2C_LANES) * sizeof *vector);
}

void b2c_pull_back(b2c_target *target, const double *q, double *gradient) {
    for (int t = 0; t < B2C_TRANSFORM_COUNT; t++)
        if (target->transforms[t]) b2c_transforms[t]->pull_back(target->transforms[t], q, target->natural, gradient);
    clear_padding(target, gradient);
}

void b2c_unconstrain(b2c_target *target, double *x, b2c_rng *rng) {
    for (int t = 0; t < B2C_TRANSFORM_COUNT; t++)
        if (target->transforms[t]) b2c_transforms[t]->unconstrain(target->transforms[t], x, rng);
    clear_padding(target, x);
}

void b2c_read_slots(const b2c_target *target, const double *plane, double *vector) {
    const double *gathered = b2c_gather(plane, &target->slots, 0, vector);
    if (gathered != vector) memcpy(vector, gathered, (size_t)target->plan->slot_count * sizeof *vector);
    for (int j = 0; target->is_relabelled && j < target->plan->slot_count; j++) vector[j] *= target->sign[j];
}

static void place(b2c_target *target, const double *q, const b2c_steps *forward) {
    const double *x = target->natural;
    target->state.log_density = target->log_jacobian = b2c_constrain(target, q);
    for (int j = 0; target->is_relabelled && j < target->plan->slot_count; j++)
        target->spare[j] = x[j] * target->sign[j];
    b2c_scatter(target->state.value, &target->slots, 0, target->is_relabelled ? target->spare : x);
    b2c_run_steps(forward, &target->state);
    if (target->filter) b2c_filter_forward(target->filter);
}

void b2c_rerun_forward(b2c_target *target) {
    b2c_run_steps(&target->plan->forward, &target->state);
    if (target->marginal) b2c_marginalise(target->marginal, &target->state, 1);
}

static void begin_density(b2c_target *target, const double *q, int wants_gradient) {
    place(target, q, &target->plan->forward);
    if (!target->marginal) return;
    target->state.log_density += b2c_marginalise(target->marginal, &target->state, wants_gradient);
    target->work += target->marginal->work;
}

void b2c_target_gradient(b2c_target *target, const double *q, double *gradient) {
    const b2c_target_plan *plan = target->plan;
    b2c_state *state = &target->state;
    begin_density(target, q, 1);
    b2c_clear(state->adjoint, &plan->adjoints);
    if (target->marginal) b2c_marginal_gradient(target->marginal, state);
    b2c_run_steps(&plan->gradient, state);
    if (target->filter) b2c_filter_backward(target->filter);
    b2c_run_steps(&plan->backward, state);
    b2c_read_slots(target, state->adjoint, gradient);
    b2c_pull_back(target, q, gradient);
    if (isnan(state->log_density) && !(plan->options & (B2C_RELAXES_COUNTS | B2C_BY_GROUPS))) *gradient = NAN;
    target->work += plan->gradient_work;
}

void b2c_quick_gradient(b2c_target *target, const double *q, double *gradient) {
    const b2c_quick_part *part = &target->plan->quick;
    place(target, q, &part->forward);
    b2c_clear(target->state.adjoint, &part->adjoints);
    b2c_run_steps(&part->gradient, &target->state);
    b2c_run_steps(&part->backward, &target->state);
    b2c_read_slots(target, target->state.adjoint, gradient);
    b2c_pull_back(target, q, gradient);
    target->work += part->work;
}

void b2c_find_likelihood_gradient(b2c_target *target) {
    const b2c_graph *graph = &target->context->model->graph;
    const b2c_target_plan *plan = target->plan;
    b2c_clear(target->state.adjoint, &plan->adjoints);
    if (target->marginal) b2c_marginal_gradient(target->marginal, &target->state);
    for (const b2c_step *step = plan->gradient.at; step != plan->gradient.at + plan->gradient.count; step++)
        if (!(graph->table[step->statement].statement->flags & B2C_FIELD_PRIOR)) step->run(&target->state, step->rows);
    if (target->filter) b2c_filter_backward(target->filter);
    b2c_run_steps(&plan->backward, &target->state);
}

double b2c_density_of_vector(const b2c_target *target, int k) {
    const b2c_cells cells = b2c_cells_of(&target->context->model->graph, target->plan->vectors.at[k], 0);
    return target->state.blocks[cells.start][b2c_block_size(cells.count) - 1];
}

/* Where counts were relaxed, it rounds them and starts again. */
double b2c_finish_density(b2c_target *target) {
    const b2c_target_plan *plan = target->plan;
    double of_vectors = 0;
    if (plan->counts.count) {
        target->state.log_density = target->log_jacobian;
        b2c_run_steps(&plan->rounding, &target->state);
        if (plan->vectors.count) b2c_run_steps(&plan->backward, &target->state);
        target->work += plan->rounding.work;
        for (int k = 0; k < plan->counts.count; k++)
            if (target->state.value[b2c_cell_in_slot(target, plan->counts.at[k])] > LARGEST_COUNT) return -INFINITY;
    }
    for (int k = 0; k < plan->vectors.count; k++) of_vectors += b2c_density_of_vector(target, k);
    target->work += plan->deferred.work;
    return target->state.log_density + of_vectors + b2c_sum_terms(&plan->deferred, &target->state);
}

double b2c_target_density(b2c_target *target, const double *q, double *gradient) {
    if (gradient || target->plan->vectors.count || target->plan->counts.count) {
        b2c_target_gradient(target, q, gradient ? gradient : target->unused_gradient);
        return b2c_finish_density(target);
    }
    begin_density(target, q, 0);
    target->work += target->plan->density_work;
    return target->state.log_density + b2c_sum_terms(&target->plan->log_kernel, &target->state);
}

/* Whether a non-centred cell's spread is so small that the cell no longer shows its coordinate. */
static inline int has_rounded(const b2c_target *target, int k) {
    const int cell = target->slots.column->cell[target->plan->non_centred.at[k]] - target->context->model->plane_size;
    return target->state.spread[cell] <
           ROUNDING * (target->context->model->graph.low[cell] > -INFINITY ? 1 : fabs(target->state.value[cell]));
}

int b2c_is_rounded(const b2c_target *target) {
    int is_rounded = 0;
    for (int k = 0; k < target->plan->non_centred.count; k++) is_rounded |= has_rounded(target, k);
    return is_rounded;
}

/* A count's coordinate is drawn within the range that rounds to it. So is one that rounding has lost, from its prior. */
static void standardise(b2c_target *target) {
    const b2c_target_plan *plan = target->plan;
    b2c_rng *rng = &target->context->rng;
    if (target->filter) b2c_filter_present_cells(target->filter), target->work += plan->filter->forward_work;
    b2c_run_steps(&plan->standardise, &target->state);
    b2c_read_slots(target, target->state.value, target->q);
    for (int k = 0; k < plan->non_centred.count; k++)
        if (has_rounded(target, k)) target->q[plan->non_centred.at[k]] = b2c_normal(rng);
}

int b2c_find_coordinates(b2c_target *target) {
    b2c_context *context = target->context;
    double sum = 0;
    if (target->version == context->position.version) return 1;
    if (target->marginal && !context->position.is_incomplete && !b2c_is_summed_over(context, 1)) return 0;
    standardise(target);
    b2c_unconstrain(target, target->q, &context->rng);
    for (int j = 0; j < target->size; j++) sum += target->q[j];
    target->work += target->plan->standardise.work + 10.0 * target->size;
    if (isfinite(sum)) target->version = context->position.version;
    return isfinite(sum);
}

void b2c_accept(b2c_target *target, const double *q) {
    b2c_position *position = &target->context->position;
    memcpy(target->q, q, (size_t)target->size * sizeof *q);
    target->version = ++position->version;
    target->is_rounded = b2c_is_rounded(target);
    if (target->marginal) position->is_incomplete = 1, target->marginal->version = position->version;
}

void b2c_reject(b2c_target *target) {
    place(target, target->q, target->plan->counts.count ? &target->plan->rounding : &target->plan->forward);
    target->work += target->plan->density_work - target->plan->log_kernel.work;
}

void b2c_archive_target(b2c_target *target, b2c_archive *archive) {
    const b2c_target_plan *plan = target->plan;
    B2C_ARCHIVE_OPTIONAL(archive, "is fitted", target->is_fitted);
    B2C_ARCHIVE_OPTIONAL(archive, "version", target->version);
    B2C_ARCHIVE_OPTIONAL(archive, "is relabelled", target->is_relabelled);
    B2C_ARCHIVE_OPTIONAL(archive, "is rounded", target->is_rounded);
    if (target->is_relabelled) {
        target->slots.column = &target->relabelled_column;
        B2C_ARCHIVE_ARRAY(archive, "slots", target->relabelled_slots, plan->slot_count);
        B2C_ARCHIVE_ARRAY(archive, "signs", target->sign, plan->slot_count);
    }
    if (!target->is_fitted && !archive->is_tuning) return;
    B2C_ARCHIVE_ARRAY(archive, "coordinates", target->q, target->size);
    b2c_archive_metric(&target->metric, archive);
    b2c_archive_pseudo_likelihoods(target, archive);
    if (target->filter) b2c_archive_filter(target->filter, archive);
    for (int t = 0; t < B2C_TRANSFORM_COUNT; t++)
        if (target->transforms[t] && b2c_transforms[t]->archive)
            b2c_transforms[t]->archive(target->transforms[t], archive);
}
