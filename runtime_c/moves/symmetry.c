/* Jumps to a mirror image: a flip of some signs, or a swap of two labels (Frühwirth-Schnatter 2001).
 *
 * Warm-up finds the maps under which the posterior is symmetric, or nearly so, by trying them. Each is its own inverse
 * and keeps volume, so the test is a ratio of densities, and the images are visited in proportion to their mass. The
 * targets' tuning follows each jump, so that one fit serves every image. */
#include "bind/b2c_messages.h"
#include "moves/b2c_move.h"

enum {
    MOST_MAPS = 32,
    MOST_LABELS = 16, /* or columns, each of which may flip alone */
    MOST_VARIABLES = 64,
    JUDGED_STATES = 24,
    MOST_SEARCHES = 2, /* once the chain has settled, and again once it is tuned */
    FEWEST_TRIALS = 30
};
static const double SELDOM_SPARE = 0.1; /* of the states */
static const char NONE_FOUND[] = "no mirror image with any mass was found";
static const double SEARCH_WORK = 3e7;
static const double CLEAR_GAIN = 3;   /* in log density: for a variable to join a flip, and for a valley */
static const double NEGLIGIBLE = -15; /* the log ratio of an image that is not worth a visit */
static const double MOST_SHARE = 0.5, FULL_ACCEPTANCE = 0.05, EASY_ACCEPTANCE = 0.3;

/* With two labels, they are swapped in each dimension of this extent. With one, signs flip at that label of the last
 * such dimension; with an extent of 0, throughout. */
typedef struct {
    uint64_t variables; /* bits, counting in the plan's list */
    int extent, label, other_label;
    int is_exact;
} map;

typedef struct {
    b2c_ints variables;        /* those with unknowns, largest first */
    unsigned char *is_unknown; /* by cell */
    uint64_t signed_variables; /* those that have a cell with no bounds, or with opposite ones */
    unsigned label_counts;     /* bits: the numbers of categories that discrete unknowns have */
} candidates;

typedef struct {
    const candidates *plan;
    map maps[MOST_MAPS];
    int map_count, searches, trials_left;
    double share, *before, *sign;
    int *image; /* by cell, as is `sign` */
} mirror;

static double work_of(const b2c_model *model) {
    return 2 * (model->log_kernel[0].work + model->log_kernel[1].work + model->refresh.work) +
           10.0 * model->unknowns.count;
}

static int can_flip(const b2c_graph *graph, int cell) {
    const b2c_distribution *distribution = b2c_statement_of(graph, b2c_prior_of(graph, cell))->distribution;
    return graph->low[cell] == -graph->high[cell] && !distribution->is_discrete && !distribution->constraint;
}

static const char *propose(b2c_planner *planner) {
    b2c_model *model = planner->model;
    const b2c_graph *graph = &model->graph;
    candidates *plan = B2C_NEW(&model->arena, candidates, 1);
    plan->is_unknown = B2C_NEW(&model->arena, unsigned char, model->plane_size);
    for (const b2c_site *site = model->sites.at; site != model->sites.at + model->sites.count; site++)
        if (site->is_cut) return "the model has no joint density to compare images by";
    for (int k = 0; k < model->unknowns.count; k++) {
        const int cell = model->unknowns.column->cell[k], variable = b2c_variable_of(graph, cell);
        int place = 0;
        plan->is_unknown[cell] = 1;
        if (b2c_is_discrete(graph, cell) && graph->low[cell] == 1 && graph->high[cell] <= MOST_LABELS)
            plan->label_counts |= 1u << (int)graph->high[cell];
        while (place < plan->variables.count && plan->variables.at[place] != variable) place++;
        if (place < plan->variables.count || place == MOST_VARIABLES) continue;
        B2C_PUSH(&model->arena, plan->variables) = variable;
        for (int *at = plan->variables.at + place;
             place-- && graph->storage[at[-1]].size < graph->storage[variable].size; at--)
            at[0] = at[-1], at[-1] = variable;
    }
    for (int v = 0; v < plan->variables.count; v++) {
        const b2c_storage *storage = &graph->storage[plan->variables.at[v]];
        for (int cell = storage->start; cell < storage->start + storage->size; cell++)
            if (plan->is_unknown[cell] && can_flip(graph, cell)) plan->signed_variables |= (uint64_t)1 << v;
    }
    if (!plan->signed_variables && !plan->label_counts) return "no unknown has a sign or a label to change";
    b2c_add_move(planner, (b2c_move){.role = B2C_AUXILIARY, .plan = plan, .least_cost = work_of(model)});
    return NULL;
}

static void *create(const b2c_move *move, b2c_context *context) {
    mirror *self = B2C_NEW(context->arena, mirror, 1);
    self->plan = move->plan;
    self->before = B2C_NEW(context->arena, double, context->model->unknowns.count);
    self->sign = B2C_NEW(context->arena, double, context->model->plane_size);
    self->image = B2C_NEW(context->arena, int, context->model->plane_size);
    return self;
}

/* The last dimension of a variable that has this extent, or -1. */
static int dimension_of(const b2c_graph *graph, int variable, int extent) {
    int d = graph->program->symbols[variable].rank - 1;
    while (d >= 0 && graph->layout[variable].extent[d] != extent) d--;
    return d;
}

static void map_variable(const mirror *self, const b2c_graph *graph, const map *by, int variable) {
    const b2c_storage *storage = &graph->storage[variable];
    const b2c_layout *layout = &graph->layout[variable];
    const int last = dimension_of(graph, variable, by->extent);
    for (int offset = 0, cell = storage->start; offset < storage->size; offset++, cell++) {
        if (!self->plan->is_unknown[cell]) continue;
        if (by->other_label == by->label) {
            const int is_chosen = !by->extent || offset / layout->stride[last] % by->extent == by->label;
            self->sign[cell] = is_chosen && can_flip(graph, cell) ? -1 : 1;
            continue;
        }
        int image = cell;
        for (int d = 0; d <= last; d++) {
            const int label = layout->extent[d] == by->extent ? offset / layout->stride[d] % by->extent : -1;
            if (label == by->label || label == by->other_label)
                image += (by->label + by->other_label - 2 * label) * layout->stride[d];
        }
        if (self->plan->is_unknown[image]) self->image[cell] = image;
    }
}

static int is_label(const b2c_graph *graph, int cell, int extent) {
    return graph->low[cell] == 1 && graph->high[cell] == extent && b2c_is_discrete(graph, cell);
}

/* Put the position this share of the way from self->before to its image, and return the log density there. */
static double apply(const mirror *self, b2c_context *context, const map *by, double share) {
    const b2c_graph *graph = &context->model->graph;
    const b2c_rows *unknowns = &context->model->unknowns;
    const int *cells = unknowns->column->cell, swaps = by->label != by->other_label;
    for (int k = 0; k < unknowns->count; k++) self->image[cells[k]] = cells[k], self->sign[cells[k]] = 1;
    for (int v = 0; v < self->plan->variables.count; v++)
        if (by->variables >> v & 1) map_variable(self, graph, by, self->plan->variables.at[v]);
    for (int k = 0; k < unknowns->count; k++) {
        double x = self->before[k] * (self->sign[cells[k]] < 0 ? 1 - 2 * share : 1);
        if (swaps && is_label(graph, cells[k], by->extent) && (x == by->label + 1 || x == by->other_label + 1))
            x = by->label + by->other_label + 2 - x;
        context->position.value[self->image[cells[k]]] = x;
    }
    b2c_refresh_all(context);
    const double log_density = b2c_log_joint(context);
    return log_density < INFINITY && b2c_is_within_bounds(context) ? log_density : -INFINITY;
}

static void jump(const mirror *self, b2c_context *context, const map *by, b2c_move_info *info) {
    const int64_t version = context->position.version;
    const double here = b2c_log_joint(context);
    b2c_save_unknowns(context, self->before);
    if (b2c_metropolis_test(context, info, apply(self, context, by, 1) - here)) {
        for (int t = 0; t < context->model->targets.count; t++)
            b2c_relabel_target(context->targets[t], self->image, self->sign);
        return;
    }
    b2c_restore_unknowns(context, self->before);
    context->position.version = version;
}

/* It rests while the targets are fitted, so that they see one image. */
static void step(void *own, b2c_context *context, b2c_move_info *info) {
    const mirror *self = own;
    info->work += work_of(context->model);
    if (context->phase != B2C_TUNING)
        jump(self, context, &self->maps[(int)(b2c_uniform(&context->rng) * self->map_count)], info);
}

static void keep(mirror *self, map found) {
    for (const map *each = self->maps; each != self->maps + self->map_count; each++)
        if (each->variables == found.variables && each->extent == found.extent && each->label == found.label &&
            each->other_label == found.other_label)
            return;
    if (self->map_count < MOST_MAPS) self->maps[self->map_count++] = found;
}

/* From one variable, add whichever other best makes up for its flip. The result counts if a valley lies between. */
static void grow_flip(mirror *self, b2c_context *context, map flip, uint64_t choices, double here) {
    double there = apply(self, context, &flip, 1);
    for (uint64_t best = 1; best && there < here - CLEAR_GAIN; flip.variables |= best) {
        double needed = there + CLEAR_GAIN;
        best = 0;
        for (uint64_t bit = 1; bit && bit <= choices && self->trials_left > 0; bit <<= 1) {
            if (!(bit & choices & ~flip.variables)) continue;
            const double tried =
                apply(self, context, &(map){flip.variables | bit, flip.extent, flip.label, flip.label, 0}, 1);
            if (tried > needed) there = needed = tried, best = bit;
            self->trials_left--;
        }
    }
    if (apply(self, context, &flip, 0.5) < fmin(here, there) - CLEAR_GAIN) keep(self, flip);
    self->trials_left -= 2;
}

static void search(mirror *self, b2c_context *context) {
    const b2c_graph *graph = &context->model->graph;
    const candidates *plan = self->plan;
    const double here = b2c_log_joint(context);
    b2c_save_unknowns(context, self->before);
    self->trials_left = (int)fmax(FEWEST_TRIALS, fmin(1e4, SEARCH_WORK / work_of(context->model)));
    for (int extent = 0; extent <= MOST_LABELS; extent += extent ? 1 : 2) {
        uint64_t variables = 0;
        for (int v = 0; v < plan->variables.count; v++)
            if (!extent || dimension_of(graph, plan->variables.at[v], extent) >= 0) variables |= (uint64_t)1 << v;
        for (int gap = 1; plan->label_counts >> extent & 1 && gap < extent; gap++)
            for (int label = 0; label + gap < extent; label++)
                keep(self, (map){variables, extent, label, label + gap, 0});
        variables &= plan->signed_variables;
        for (uint64_t bit = 1; bit && bit <= variables; bit <<= 1)
            for (int label = 0; bit & variables && label < fmax(extent, 1) && self->trials_left > 0; label++)
                grow_flip(self, context, (map){bit, extent, label, label, 0}, variables, here);
    }
}

/* Jumps that are nearly always accepted need be made less often. */
static double share_for(double acceptance) {
    return MOST_SHARE * fmin(acceptance / FULL_ACCEPTANCE, fmin(1, EASY_ACCEPTANCE / acceptance));
}

/* Drop the maps whose images are negligible. One under which the posterior is exactly symmetric only renames things,
 * so a user who gave initial values keeps the names that those chose. */
static void judge(mirror *self, b2c_context *context, const b2c_window *window) {
    const int states = (int)fmin(JUDGED_STATES, window->stored);
    int kept = 0;
    self->share = 0;
    for (map *each = self->maps; each != self->maps + self->map_count; each++) {
        double most = -INFINITY, acceptance = 0;
        each->is_exact = 1;
        for (int n = 0; n < states && (n < 2 || most > 4 * NEGLIGIBLE); n++) {
            b2c_restore_unknowns(context, b2c_state_at(window, window->stored - 1 - n * window->stored / states));
            b2c_save_unknowns(context, self->before);
            const double here = b2c_log_joint(context), log_ratio = apply(self, context, each, 1) - here;
            most = fmax(most, log_ratio), acceptance += exp(fmin(log_ratio, 0)) / states;
            each->is_exact &= fabs(log_ratio) < 1e-9 * (1 + fabs(here));
        }
        if (!(most > NEGLIGIBLE) || (each->is_exact && context->has_given_start)) continue;
        self->share = fmax(self->share, share_for(acceptance));
        self->maps[kept++] = *each;
    }
    self->map_count = kept;
}

/* Whether one of a mixture's components is at times empty. Its cells then pass between their prior and a posterior
 * that is far narrower. */
static int has_spare_component(const mirror *self, const b2c_model *model, const b2c_window *window) {
    int extent = 0, spare_states = 0;
    for (const map *each = self->maps; each != self->maps + self->map_count; each++)
        if (each->label != each->other_label) extent = each->extent;
    for (int n = 0; extent && n < window->stored; n++) {
        unsigned used = 0;
        for (int k = 0; k < window->width; k++)
            if (is_label(&model->graph, model->unknowns.column->cell[k], extent))
                used |= 1u << (int)b2c_state_at(window, n)[k];
        spare_states += used != (2u << extent) - 2;
    }
    return spare_states > SELDOM_SPARE * window->stored;
}

static b2c_adaptation adapt(void *own, b2c_context *context, const b2c_window *window) {
    mirror *self = own;
    if (!self->map_count && self->searches++ < MOST_SEARCHES) {
        search(self, context);
        judge(self, context, window);
        if (self->map_count) context->modes.count = 0; /* these maps join them better */
    }
    context->modes.differ_in_shape = has_spare_component(self, context->model, window);
    return (b2c_adaptation){self->share, 0, NONE_FOUND};
}

static void archive(void *own, b2c_archive *archive) {
    mirror *self = own;
    B2C_ARCHIVE(archive, "map count", self->map_count);
    B2C_ARCHIVE(archive, "maps", self->maps);
    B2C_ARCHIVE_TUNING(archive, "searches", self->searches);
    B2C_ARCHIVE_TUNING(archive, "share", self->share);
}

static void describe(void *own, b2c_context *context, b2c_findings *findings) {
    const mirror *self = own;
    for (int swaps = 0; swaps < 2; swaps++) {
        uint64_t variables = 0;
        for (const map *each = self->maps; each != self->maps + self->map_count; each++)
            if (each->is_exact && (each->label != each->other_label) == swaps) variables |= each->variables;
        if (!variables) continue;
        b2c_text text = b2c_add_remark(findings, B2C_NOTE);
        const char *joint = swaps ? "the posterior is the same when labels are swapped in "
                                  : "the posterior is the same when signs are flipped in ";
        for (int v = 0; v < context->model->graph.program->symbol_count; v++)
            for (int k = 0; k < self->plan->variables.count; k++) {
                if (self->plan->variables.at[k] != v || !(variables >> k & 1)) continue;
                b2c_say(&text, "%s", joint);
                b2c_say_name(&text, &context->model->graph, v);
                joint = ", ";
            }
        b2c_say(&text, ", so their draws cover each image; to keep to one, give initial values, or %s",
                swaps ? "order them" : "make one of them positive");
    }
}

const b2c_move_type b2c_symmetry_move = {
    .name = "sign flips and label swaps",
    .key = "symmetry",
    .propose = propose,
    .create = create,
    .step = step,
    .adapt = adapt,
    .archive = archive,
    .describe = describe,
};
