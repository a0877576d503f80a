/* Choosing nodes by name, and planning what must be computed to record them. */
#include <stdlib.h>
#include <string.h>

#include "bind/b2c_messages.h"
#include "chain/b2c_monitor.h"

typedef struct {
    b2c_monitor *monitor;
    const b2c_graph *graph;
    const char *request;
    unsigned char *is_chosen[2]; /* by space and cell: a bit for each quantity */
    int wants_deviance;
} selector;

static B2C_NORETURN void refuse(const selector *select, const char *cause, const char *near) {
    b2c_message message;
    b2c_text *text = b2c_begin(&message, select->graph, NULL);
    b2c_say(text, "cannot monitor %s: %s", select->request, cause);
    if (near) b2c_say(text, "\n  help: did you mean %s?", near);
    b2c_raise(&message, &select->monitor->on_error, B2C_BAD_INPUT);
}

static int has_quantity(const b2c_graph *graph, const b2c_space *space, int cell, quantity what) {
    const int node = space->stochastic[cell];
    if (what == VALUE) return space->known[cell] || space->logical[cell] >= 0 || node >= 0;
    if (what == REPLICATE) return node >= 0 && !(b2c_statement_of(graph, node)->flags & B2C_UNDRAWABLE);
    return node >= 0 && deviance_kernel(graph, node) && b2c_cells_of(graph, node, 0).start == cell;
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

static void add_variable(selector *select, int variable, quantity what, const char *label, const char *subscripts) {
    const b2c_graph *graph = select->graph;
    const b2c_storage *storage = &graph->storage[variable];
    const int rank = graph->program->symbols[variable].rank, is_random = graph->program->symbols[variable].is_random;
    long from[B2C_MAX_RANK], to[B2C_MAX_RANK], count = 1, found = 0;
    read_subscripts(select, subscripts, rank, storage->shape, from, to);
    for (int d = 0; d < rank; d++) count *= to[d] - from[d] + 1;
    for (long k = 0; k < count; k++) {
        long rest = k, offset = 0;
        for (int d = rank - 1; d >= 0; rest /= to[d] - from[d] + 1, d--)
            offset += (from[d] - 1 + rest % (to[d] - from[d] + 1)) * graph->layout[variable].stride[d];
        const int cell = storage->start + (int)offset;
        if (!has_quantity(graph, &graph->space[is_random], cell, what)) continue;
        found++;
        if (select->is_chosen[is_random][cell] >> what & 1) continue;
        select->is_chosen[is_random][cell] |= (unsigned char)(1 << what);
        B2C_PUSH(&select->monitor->arena, select->monitor->nodes) = (b2c_node){label, rank, storage->shape, offset};
        B2C_PUSH(&select->monitor->arena, select->monitor->sources) = (source){what, cell, !is_random};
    }
    if (!found && count && (what == VALUE || *subscripts)) refuse(select, "the model does not define it", NULL);
}

static void add_request(selector *select, const char *request) {
    static const char *const wrappers[] = {"", "deviance(", "replicate("};
    b2c_monitor *monitor = select->monitor;
    quantity what = VALUE;
    select->request = request;
    for (int k = SHARE_OF_DEVIANCE; k <= REPLICATE; k++)
        if (!strncmp(request, wrappers[k], strlen(wrappers[k]))) what = (quantity)k;
    const char *name = request + strlen(wrappers[what]);
    const size_t length = strcspn(name, what == VALUE ? "[" : ")"),
                 label_length = (size_t)(name - request) + length + (name[length] == ')');
    const int variable = b2c_find_variable(select->graph, name, length);
    char *label = memcpy(B2C_NEW(&monitor->arena, char, label_length + 1), request, label_length);
    if (variable >= 0 && select->graph->storage[variable].is_placed) {
        add_variable(select, variable, what, label, request + label_length);
    } else if (strcmp(request, "deviance")) {
        refuse(select, "the model has no such node", b2c_nearest_variable(select->graph, label));
    } else if (!select->wants_deviance++) {
        B2C_PUSH(&monitor->arena, monitor->nodes) = (b2c_node){label, 0, NULL, 0};
        B2C_PUSH(&monitor->arena, monitor->sources) = (source){DEVIANCE, 0, 0};
    }
}

static void plan_monitor(selector *select, const b2c_model *model) {
    b2c_monitor *monitor = select->monitor;
    const b2c_graph *graph = select->graph;
    b2c_arena *scratch = &monitor->scratch;
    b2c_builder *builder = B2C_NEW(scratch, b2c_builder, 1);
    unsigned char *is_seen = B2C_NEW(scratch, unsigned char, graph->statement_of.count);
    b2c_ints cells = {0}, barren = {0}, observed = {0}, censored = {0};
    builder->graph = graph, builder->arena = &monitor->arena, builder->scratch = scratch;
    for (int node = 0; select->wants_deviance && node < graph->statement_of.count; node++) {
        const b2c_kernel *kernel = deviance_kernel(graph, node);
        if (kernel)
            B2C_PUSH(scratch, *(kernel == &b2c_statement_of(graph, node)->density ? &observed : &censored)) = node;
    }
    for (const source *at = monitor->sources.at; at != monitor->sources.at + monitor->sources.count; at++) {
        monitor->reads_summed_cells |= at->what != VALUE;
        if (at->what == VALUE && !at->is_data) B2C_PUSH(scratch, cells) = at->cell;
        if (at->what == REPLICATE || at->what == SHARE_OF_DEVIANCE)
            B2C_PUSH(scratch, cells) = -1 - graph->space[B2C_RANDOM].stochastic[at->cell];
    }
    for (int k = 0; k < censored.count; k++) B2C_PUSH(scratch, cells) = -1 - censored.at[k]; /* for the sums in a cdf */
    while (cells.count) { /* a negative item is a node whose parents are wanted, but not itself */
        const int item = cells.at[--cells.count], node = item < 0 ? -1 - item : b2c_producer(graph, item);
        if (node < 0 || is_seen[node] >> (item < 0) & 1) continue;
        is_seen[node] |= (unsigned char)(1 << (item < 0));
        if (item >= 0 && graph->role[node] & B2C_IS_NEEDED) continue;
        if (item >= 0) B2C_PUSH(scratch, barren) = node;
        for (int column = 1; column < b2c_statement_of(graph, node)->column_count; column++) {
            const b2c_cells parents = b2c_cells_of(graph, node, column);
            for (int k = 0; b2c_is_random(graph, parents.reference) && k < parents.count; k++)
                B2C_PUSH(scratch, cells) = b2c_cell_at(&parents, k);
        }
    }
    for (int k = 0; k < model->block.forest.cells.count; k++)
        monitor->reads_summed_cells |=
            is_seen[graph->space[B2C_RANDOM].stochastic[model->block.forest.cells.at[k].cell]] & 1;
    b2c_add_forward(builder, &monitor->forward, NULL, &barren);
    b2c_add_factors(builder, &monitor->deviance, &observed, B2C_KERNEL(density), 1);
    b2c_add_factors(builder, &monitor->deviance, &censored, B2C_KERNEL(censored), 1);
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
    selector select = {.monitor = monitor, .graph = &model->graph};
    for (int k = 0; k < 2; k++)
        select.is_chosen[k] = B2C_NEW(&monitor->scratch, unsigned char, model->graph.space[k].size);
    for (int k = 0; k < count; k++) add_request(&select, names[k] ? names[k] : "");
    plan_monitor(&select, model);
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
