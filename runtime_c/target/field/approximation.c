/* The normal approximation to a field, for any values of its hyperparameters.
 *
 * Its precision is the curvature at a fixed centre, and its mean is one Newton step from there. To find the curvature
 * takes a gradient for each colour, which warm-up does at a few values of the hyperparameters. At others it is taken to
 * be the combination of those matrices that best matches its product with one probe, which takes one gradient. That is
 * exact where the precision is a sum of a few matrices, each times a function of the hyperparameters, as most are. */
#include <string.h>

#include "numerics/b2c_linalg.h"
#include "target/field/b2c_field.h"

enum { TRIED_POINTS = 16 };
static const double NOVELTY = 1e-6; /* the share of a response that the matrices must miss, for another to be added */
static const double STALE = 0.05;   /* and that they must miss at a new centre, to be found again */

static int entry_count(const b2c_field_plan *plan) { return plan->precision.start[plan->size]; }

b2c_field *b2c_new_field(const b2c_field_plan *plan, b2c_target *target) {
    b2c_arena *arena = target->context->arena;
    b2c_field *field = B2C_NEW(arena, b2c_field, 1);
    *field = (b2c_field){.plan = plan, .target = target, .cursor = B2C_NEW(arena, int, plan->size)};
    double **vectors[] = {&field->centre,   &field->probe,    &field->unit,  &field->q,
                          &field->gradient, &field->response, &field->column};
    for (size_t k = 0; k < sizeof vectors / sizeof *vectors; k++) *vectors[k] = b2c_new_vector(target);
    return field;
}

b2c_normal_field b2c_new_normal_field(const b2c_field *field) {
    return (b2c_normal_field){
        B2C_NEW(field->target->context->arena, double, field->plan->factor.start[field->plan->size]),
        b2c_new_vector(field->target), 0};
}

static void make_room(b2c_field *field, int k) {
    if (field->matrices[k]) return;
    field->matrices[k] = B2C_NEW(field->target->context->arena, double, entry_count(field->plan));
    field->responses[k] = b2c_new_vector(field->target);
}

void b2c_archive_field(b2c_field *field, b2c_archive *archive) {
    const int size = field->plan->size;
    B2C_ARCHIVE_ARRAY(archive, "centre", field->centre, size);
    B2C_ARCHIVE_ARRAY(archive, "probe", field->probe, size);
    B2C_ARCHIVE_ARRAY(archive, "unit", field->unit, size);
    B2C_ARCHIVE(archive, "matrix count", field->matrix_count);
    if (field->matrix_count > B2C_MOST_MATRICES) archive->is_complete = field->matrix_count = 0;
    for (int k = 0; k < field->matrix_count; k++) {
        char matrix[] = "matrix a", response[] = "response a";
        matrix[sizeof matrix - 2] = response[sizeof response - 2] = (char)('a' + k);
        make_room(field, k);
        B2C_ARCHIVE_ARRAY(archive, matrix, field->matrices[k], entry_count(field->plan));
        B2C_ARCHIVE_ARRAY(archive, response, field->responses[k], size);
    }
}

static void set_hyperparameters(b2c_field *field, const double *q) {
    for (int k = 0; k < field->plan->hyper_count; k++) field->q[field->plan->hypers[k]] = q[field->plan->hypers[k]];
}

/* The gradient by vertex, at the centre plus a step, or at the centre itself. */
static void find_gradient(b2c_field *field, const double *step, double *result) {
    const int *coordinate = field->plan->coordinate;
    for (int v = 0; v < field->plan->size; v++) field->q[coordinate[v]] = field->centre[v] + (step ? step[v] : 0);
    b2c_target_gradient(field->target, field->q, field->gradient);
    for (int v = 0; v < field->plan->size; v++) result[v] = field->gradient[coordinate[v]];
}

/* The responses that are kept are orthonormal. This leaves what they miss in `response`, and returns its share. */
static double resolve_response(b2c_field *field, double *at_centre, double *weights) {
    const int size = field->plan->size;
    double *response = field->response;
    find_gradient(field, NULL, at_centre);
    find_gradient(field, field->probe, response);
    for (int v = 0; v < size; v++) response[v] = (at_centre[v] - response[v]) * field->unit[v];
    const double whole = b2c_inner(response, response, size);
    for (int k = 0; k < field->matrix_count; k++)
        b2c_add_multiple(response, -(weights[k] = b2c_inner(response, field->responses[k], size)), field->responses[k],
                         size);
    return sqrt(b2c_inner(response, response, size) / whole);
}

void b2c_approximate_field(b2c_field *field, const double *q, b2c_normal_field *normal) {
    const b2c_field_plan *plan = field->plan;
    double weights[B2C_MOST_MATRICES];
    set_hyperparameters(field, q);
    resolve_response(field, normal->mean, weights);
    memset(normal->factor, 0, (size_t)plan->factor.start[plan->size] * sizeof *normal->factor);
    for (int k = 0; k < field->matrix_count; k++)
        for (int e = 0; e < entry_count(plan); e++)
            normal->factor[plan->place[e]] += weights[k] * field->matrices[k][e];
    normal->log_determinant = b2c_factorise(plan, normal->factor, field->column, field->cursor);
    b2c_solve_by_factor(plan, normal->factor, normal->mean);
    b2c_solve_by_transpose(plan, normal->factor, normal->mean);
    b2c_add_multiple(normal->mean, 1, field->centre, plan->size);
    field->target->work += plan->factor_work + 2 * plan->solve_work + 2.0 * field->matrix_count * entry_count(plan);
}

/* By differences over a whole sd, which smooths the curvature of a t or a Laplace density. They are to one side only
 * where the colours are many. */
static void find_curvature(b2c_field *field, const double *at_centre, double *matrix) {
    const b2c_field_plan *plan = field->plan;
    b2c_arena *scratch = field->target->context->scratch;
    const int sides = plan->colour_count > TRIED_POINTS * TRIED_POINTS ? 1 : 2;
    double *step = B2C_NEW(scratch, double, plan->size), *nudged = B2C_NEW(scratch, double, plan->size);
    memset(matrix, 0, (size_t)entry_count(plan) * sizeof *matrix);
    for (int colour = 0; colour < plan->colour_count; colour++)
        for (int side = 0; side < sides; side++) {
            for (int v = 0; v < plan->size; v++)
                step[v] = plan->colour[v] == colour ? (1 - 2 * side) * field->unit[v] : 0;
            find_gradient(field, step, nudged);
            for (int v = 0; v < plan->size; v++)
                for (int e = plan->precision.start[v]; e < plan->precision.start[v + 1]; e++)
                    if (step[plan->precision.items[e]])
                        matrix[e] += (at_centre[v] - nudged[v]) / (sides * step[plan->precision.items[e]]);
        }
}

/* Gram-Schmidt: the matrix loses what its response has lost. */
static void add_matrix(b2c_field *field, const double *at_centre, const double *weights) {
    const int size = field->plan->size, entries = entry_count(field->plan), last = field->matrix_count;
    const double scale = 1 / sqrt(b2c_inner(field->response, field->response, size));
    make_room(field, last);
    double *matrix = field->matrices[last];
    for (int v = 0; v < size; v++) field->responses[last][v] = scale * field->response[v];
    find_curvature(field, at_centre, matrix);
    for (int k = 0; k < last; k++) b2c_add_multiple(matrix, -weights[k], field->matrices[k], entries);
    for (int e = 0; e < entries; e++) matrix[e] *= scale;
    field->matrix_count += isfinite(b2c_inner(matrix, matrix, entries)) != 0;
}

void b2c_fit_field(b2c_field *field, const double *points, int count) {
    const b2c_field_plan *plan = field->plan;
    b2c_context *context = field->target->context;
    const size_t width = (size_t)field->target->size;
    double *at_centre = B2C_NEW(context->scratch, double, plan->size), weights[B2C_MOST_MATRICES];
    memset(field->centre, 0, (size_t)plan->size * sizeof *field->centre);
    for (int n = 0; n < count; n++)
        for (int v = 0; v < plan->size; v++)
            field->centre[v] += points[(size_t)n * width + (size_t)plan->coordinate[v]] / count;
    set_hyperparameters(field, points + (size_t)(count - 1) * width);
    if (!field->matrix_count || !(resolve_response(field, at_centre, weights) < STALE)) {
        field->matrix_count = 0;
        for (int v = 0; v < plan->size; v++)
            field->probe[v] =
                (field->unit[v] = field->target->metric.spread[plan->coordinate[v]]) * b2c_normal(&context->rng);
    }
    for (int n = 0; n < TRIED_POINTS && field->matrix_count < B2C_MOST_MATRICES; n++) {
        set_hyperparameters(field, points + (size_t)(count - 1 - n * count / TRIED_POINTS) * width);
        if (resolve_response(field, at_centre, weights) > NOVELTY) add_matrix(field, at_centre, weights);
    }
}
