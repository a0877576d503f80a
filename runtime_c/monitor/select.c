/* Choosing nodes by name, and planning what must be computed to record them. */
#include <stdlib.h>
#include <string.h>

#include "bind/b2c_messages.h"
#include "monitor/b2c_monitor.h"
#include "target/marginal/b2c_marginal.h"

typedef enum { VALUE, UNOBSERVED_VALUE, SHARE_OF_DEVIANCE, REPLICATE, QUANTITY_COUNT } quantity;
static const char *const WRAPPERS[QUANTITY_COUNT] = {"", "unobserved(", "deviance(", "replicate("};

typedef struct {
    b2c_monitor *monitor;
    const b2c_graph *graph;
    b2c_forward_planner *planner;
    const char *request;
    unsigned char *is_chosen[2];          /* by space and cell: a bit for each quantity */
    b2c_likelihood_term *observations;    /* by node, once they are needed */
    B2C_LIST(b2c_likelihood_term) shares; /* by place in the row */
    int *replicate_place;                 /* by cell */
} selector;

static B2C_NORETURN void refuse(const selector *select, const char *cause, const char *near) {
    b2c_message message;
    b2c_text *text = b2c_begin(&message, select->graph, NULL);
    b2c_say(text, "cannot monitor %s: %s", select->request, cause);
    if (near) b2c_say(text, "\n  help: did you mean %s?", near);
    b2c_raise(&message, select->monitor->arena.on_error, B2C_BAD_INPUT);
}

static const b2c_likelihood_term *observations(selector *select) {
    if (!select->observations) select->observations = b2c_find_observations(select->graph, &select->monitor->scratch);
    return select->observations;
}

static int has_quantity(selector *select, const b2c_space *space, int cell, quantity what) {
    const int node = space == &select->graph->space[B2C_RANDOM] ? space->stochastic[cell] : -1,
              known = space->known[cell];
    if (what == UNOBSERVED_VALUE && (known == B2C_GIVEN || (known && node >= 0))) return 0;
    if (what == VALUE || what == UNOBSERVED_VALUE) return known || space->logical[cell] >= 0 || node >= 0;
    if (node < 0) return 0;
    if (what == REPLICATE) return !(b2c_statement_of(select->graph, node)->flags & (B2C_UNDRAWABLE | B2C_FIELD_CELL));
    return observations(select)[node].kind && b2c_cells_of(select->graph, node, 0).start == cell;
}

static void read_subscripts(const selector *select, const char *text, int rank, const int64_t *shape, long *from,
                            long *to) {
    for (int d = 0; d < rank; d++) from[d] = 1, to[d] = (long)shape[d];
    for (int d = 0; *text; d++) {
        char *end = (char *)text + 1;
        if (*text == ']' && d == (rank ? rank : 1) && !*end) return;
        if (*text != (d ? ',' : '[') || d >= rank)
            refuse(select, "its subscripts do not match the variable's dimensions", NULL);
        end += strspn(end, " ");
        if (*end != ',' && *end != ']') {
            from[d] = to[d] = strtol(end, &end, 10);
            if (*end == ':') to[d] = strtol(end + 1, &end, 10);
            if (from[d] < 1 || to[d] > shape[d] || from[d] > to[d])
                refuse(select, "it lies outside the variable", NULL);
        }
        if (!*(text = end + strspn(end, " "))) refuse(select, "a ] is missing", NULL);
    }
}

/* Returns its place in the row. */
static int add_node(selector *select, b2c_node node) {
    b2c_monitor *monitor = select->monitor;
    B2C_PUSH(&monitor->arena, monitor->nodes) = node;
    B2C_PUSH(&monitor->scratch, select->shares) = (b2c_likelihood_term){B2C_NO_TERM, 0};
    return monitor->nodes.count - 1;
}

static void add_cell(selector *select, b2c_node node, int space, int cell, quantity what) {
    b2c_monitor *monitor = select->monitor;
    const b2c_space *random = &select->graph->space[B2C_RANDOM];
    const int place = add_node(select, node);
    if (what == SHARE_OF_DEVIANCE) {
        select->shares.at[place] = observations(select)[random->stochastic[cell]];
    } else if (what == REPLICATE) {
        if (!select->replicate_place) select->replicate_place = b2c_filled(&monitor->scratch, (size_t)random->size, -1);
        select->replicate_place[cell] = place;
    } else {
        B2C_PUSH(&monitor->arena, monitor->values[space]) = (b2c_source){cell, place};
        if (space == B2C_RANDOM) b2c_want_cell(select->planner, cell);
    }
}

static void add_variable(selector *select, int variable, quantity what, const char *label, const char *subscripts) {
    const b2c_graph *graph = select->graph;
    const b2c_storage *storage = &graph->storage[variable];
    const int rank = graph->program->symbols[variable].rank;
    const int space = graph->program->symbols[variable].is_random ? B2C_RANDOM : B2C_FIXED;
    const int bit = 1 << (what == UNOBSERVED_VALUE ? VALUE : what);
    long from[B2C_MAX_RANK], to[B2C_MAX_RANK], count = 1, found = 0;
    read_subscripts(select, subscripts, rank, storage->shape, from, to);
    for (int d = 0; d < rank; d++) count *= to[d] - from[d] + 1;
    for (long k = 0; k < count; k++) {
        long rest = k, offset = 0;
        for (int d = rank - 1; d >= 0; rest /= to[d] - from[d] + 1, d--)
            offset += (from[d] - 1 + rest % (to[d] - from[d] + 1)) * graph->layout[variable].stride[d];
        const int cell = storage->start + (int)offset;
        if (!has_quantity(select, &graph->space[space], cell, what)) continue;
        found++;
        if (select->is_chosen[space][cell] & bit) continue;
        select->is_chosen[space][cell] |= (unsigned char)bit;
        add_cell(select, (b2c_node){label, rank, storage->shape, offset}, space, cell, what);
    }
    if (!found && count && (what == VALUE || *subscripts)) refuse(select, "the model does not define it", NULL);
}

/* "#first:last", in the addresses that b2c_factors gives. It reaches cells that have no name. */
static void add_addresses(selector *select, const char *range) {
    char *end;
    const long first = strtol(range, &end, 10), last = *end == ':' ? strtol(end + 1, &end, 10) : -1;
    if (*end || first < 0 || last < first || last >= select->graph->space[B2C_RANDOM].size)
        refuse(select, "the model has no such node", NULL);
    for (long cell = first; cell <= last; cell++)
        add_cell(select, (b2c_node){"#", 0, NULL, cell}, B2C_RANDOM, (int)cell, VALUE);
}

static void add_named(selector *select, const char *request) {
    b2c_monitor *monitor = select->monitor;
    quantity what = VALUE;
    for (int k = VALUE + 1; k < QUANTITY_COUNT; k++)
        if (!strncmp(request, WRAPPERS[k], strlen(WRAPPERS[k]))) what = (quantity)k;
    const char *name = request + strlen(WRAPPERS[what]);
    const size_t length = strcspn(name, what == VALUE ? "[" : ")");
    const char *subscripts = name + length + (name[length] == ')');
    const size_t label_length = what == UNOBSERVED_VALUE ? length : (size_t)(subscripts - request);
    char *label = B2C_NEW(&monitor->arena, char, label_length + 1);
    memcpy(label, what == UNOBSERVED_VALUE ? name : request, label_length);
    const int variable = b2c_find_variable(select->graph, name, length);
    if (variable >= 0 && select->graph->storage[variable].is_placed)
        add_variable(select, variable, what, label, subscripts);
    else if (strcmp(request, "deviance"))
        refuse(select, "the model has no such node", b2c_nearest_variable(select->graph, label));
    else if (monitor->deviance_place < 0)
        monitor->deviance_place = add_node(select, (b2c_node){label, 0, NULL, 0});
}

static void plan_replicates(selector *select) {
    const b2c_graph *graph = select->graph;
    b2c_monitor *monitor = select->monitor;
    for (int s = 0; s < graph->program->statement_count; s++) {
        const b2c_table *table = &graph->table[s];
        b2c_replicates wanted = {s, {0}};
        if (table->statement->kind != B2C_STOCHASTIC) continue;
        for (int node = table->first_node, planned = node; node < table->first_node + table->row_count; node++) {
            const b2c_cells cells = b2c_cells_of(graph, node, 0);
            for (int k = 0; k < cells.count; k++) {
                const b2c_source source = {b2c_cell_at(&cells, k), select->replicate_place[b2c_cell_at(&cells, k)]};
                if (source.place < 0) continue;
                B2C_PUSH(&monitor->arena, wanted.sources) = source;
                while (planned <= node) b2c_want_parents(select->planner, planned++, 1);
            }
        }
        if (wanted.sources.count) B2C_PUSH(&monitor->arena, monitor->replicates) = wanted;
    }
}

static void plan_deviance(selector *select) {
    b2c_monitor *monitor = select->monitor;
    b2c_ints plain = {0};
    B2C_LIST(b2c_likelihood_term) others = {0};
    for (int node = 0; node < select->graph->statement_of.count; node++) {
        const b2c_likelihood_term term = observations(select)[node];
        if (!b2c_weight_of(select->graph, node)) continue;
        if (term.kind == B2C_DENSITY_TERM) {
            B2C_PUSH(&monitor->scratch, plain) = node;
            b2c_want_parents(select->planner, node, 0);
        } else if (term.kind) {
            B2C_PUSH(&monitor->scratch, others) = term;
        }
    }
    b2c_add_factors(&select->planner->builder, &monitor->densities, &plain, B2C_KERNEL(density), 1);
    monitor->other_terms = b2c_plan_terms(select->planner, others.at, others.count);
}

void b2c_plan_monitor(b2c_monitor *monitor, b2c_forward_planner *planner, const char *const *names, int count) {
    selector select = {.monitor = monitor, .graph = planner->builder.graph, .planner = planner};
    monitor->deviance_place = -1;
    for (int k = 0; k < 2; k++)
        select.is_chosen[k] = B2C_NEW(&monitor->scratch, unsigned char, select.graph->space[k].size);
    for (int k = 0; k < count; k++) {
        select.request = names[k] ? names[k] : "";
        if (*select.request == '#')
            add_addresses(&select, select.request + 1);
        else
            add_named(&select, select.request);
    }
    monitor->shares = b2c_plan_terms(planner, select.shares.at, select.shares.count);
    if (select.replicate_place) plan_replicates(&select);
    if (monitor->deviance_place >= 0) plan_deviance(&select);
    monitor->forward = b2c_plan_forward(planner);
}

static void plan_for_chain(b2c_monitor *monitor, const b2c_model *model, const char *const *names, int count) {
    const b2c_graph *graph = &model->graph;
    b2c_forward_planner *planner = b2c_new_forward_planner(graph, &monitor->arena, &monitor->scratch);
    for (int node = 0; node < graph->statement_of.count; node++)
        planner->is_held[node] = (unsigned char)b2c_is_in_use(graph, node);
    b2c_plan_monitor(monitor, planner, names, count);
    for (int k = 0; model->marginal && k < planner->inputs.count; k++) {
        const int node = b2c_producer(graph, planner->inputs.at[k]);
        monitor->reads_marginalised |= node >= 0 && model->marginal->is_drawn[node];
    }
}

b2c_status b2c_select(const b2c_model *model, const char *const *names, int count, b2c_monitor **result,
                      b2c_error *error) {
    b2c_monitor *const monitor = calloc(1, sizeof *monitor);
    *result = NULL;
    if (!monitor) return b2c_out_of_memory(error);
    monitor->on_error.error = error;
    if (setjmp(monitor->on_error.jump)) {
        const b2c_status status = monitor->on_error.status;
        b2c_free_monitor(monitor);
        return status;
    }
    monitor->arena.on_error = monitor->scratch.on_error = &monitor->on_error;
    plan_for_chain(monitor, model, names, count);
    b2c_empty(&monitor->scratch);
    *result = monitor;
    return B2C_OK;
}

int64_t b2c_nodes(const b2c_monitor *monitor, const b2c_node **nodes) {
    *nodes = monitor->nodes.at;
    return monitor->nodes.count;
}

void b2c_free_monitor(b2c_monitor *monitor) {
    if (!monitor) return;
    b2c_empty(&monitor->arena);
    b2c_empty(&monitor->scratch);
    free(monitor);
}
