/* Groups of cells that are independent of one another given the rest, such as the parameters of each subject. */
#include <string.h>

#include "target/b2c_target.h"

typedef struct {
    int *parent; /* by cell; -1 for one that depends on no member */
    int *size;   /* by root: the listed cells in its set */
} disjoint_sets;

static int root_of(const disjoint_sets *sets, int cell) {
    while (sets->parent[cell] != cell) cell = sets->parent[cell] = sets->parent[sets->parent[cell]];
    return cell;
}

/* Join all the members that a row reads or defines, and return one of them. A long slice is left to the row before, if
 * that reads it too and is in the blanket. */
static int join_row(const disjoint_sets *sets, const b2c_blanket *blanket, int node) {
    const b2c_graph *graph = blanket->graph;
    const b2c_table *table = &graph->table[graph->statement_of.at[node]];
    const int ahead = node + 16 < table->first_node + table->row_count ? node + 16 : node;
    int root = -1;
    for (int column = 0; column < table->statement->column_count; column++) {
        const b2c_reference *reference = &table->statement->references[column];
        if (!b2c_is_random(graph, reference) || (column && !(reference->flags & B2C_LIVE))) continue;
        B2C_PREFETCH(sets->parent + b2c_first_cell(table, ahead, column));
        if (!reference->moving && sets->parent[b2c_first_cell(table, node, column)] < 0) continue;
        const b2c_cells cells = b2c_cells_of(graph, node, column);
        for (int k = 0; k < cells.count; k++) {
            if (sets->parent[b2c_cell_at(&cells, k)] < 0) continue;
            const int other = root_of(sets, b2c_cell_at(&cells, k));
            if (root < 0) root = other;
            if (other != root) sets->parent[other] = root, sets->size[root] += sets->size[other];
            if (k > B2C_LARGEST_GROUP && sets->size[root] > B2C_LARGEST_GROUP && b2c_repeats(graph, node, column) &&
                blanket->seen[node - 1] == blanket->visit)
                break;
        }
    }
    return root;
}

static void find_groups(b2c_planner *planner, const int *cells, int count, int through_classes, b2c_membership *found,
                        int *group_of) {
    const b2c_model *model = planner->model;
    const b2c_graph *graph = &model->graph;
    b2c_arena *scratch = planner->builder.scratch;
    const b2c_blanket *blanket = &planner->blanket;
    const size_t size = (size_t)graph->space[B2C_RANDOM].size;
    const disjoint_sets sets = {b2c_filled(scratch, size, -1), B2C_NEW(scratch, int, size)};
    b2c_ints members = {0};
    for (int k = 0; k < count; k++) sets.size[B2C_PUSH(scratch, members) = cells[k]] = 1;
    for (const b2c_site *site = model->sites.at; site != model->sites.at + model->sites.count; site++)
        if (site->kind.site_class & through_classes) B2C_PUSH(scratch, members) = *b2c_cells_of_site(model, site);
    b2c_find_blanket(&planner->blanket, members.at, members.count);
    b2c_push_targets(graph, scratch, &blanket->stored, &members);
    for (int k = 0; k < members.count; k++) sets.parent[members.at[k]] = members.at[k];
    for (int k = 0; k < blanket->stored.count; k++) join_row(&sets, blanket, blanket->stored.at[k]);
    const int *const end = blanket->factors.at + blanket->factors.count;
    for (const int *node = blanket->factors.at; node != end; node++) {
        const int member = join_row(&sets, blanket, *node);
        if (group_of) group_of[*node] = member;
    }

    int *first = b2c_filled(scratch, size, -1);
    for (int k = 0; k < count; k++) {
        const int root = root_of(&sets, cells[k]);
        if (first[root] < 0) found[first[root] = k].members_seen = 0;
        found[k].group = first[root], found[k].size = sets.size[root];
        found[k].axis = found[first[root]].members_seen++;
    }
    for (const int *node = blanket->factors.at; group_of && node != end; node++)
        group_of[*node] = first[root_of(&sets, group_of[*node])];
    b2c_release(scratch, first), b2c_release(scratch, sets.parent), b2c_release(scratch, sets.size);
}

/* Each target asks, mostly of the same cells, and the answer costs a pass over all their rows. */
struct b2c_last_groups {
    int count, through_classes, *cells;
    b2c_membership *found;
};

void b2c_find_groups(b2c_planner *planner, const int *cells, int count, int through_classes, b2c_membership *found,
                     int *group_of) {
    b2c_arena *scratch = planner->builder.scratch;
    struct b2c_last_groups *last = planner->last_groups;
    const size_t size = (size_t)count;
    if (!group_of && last && last->count == count && last->through_classes == through_classes &&
        !memcmp(last->cells, cells, size * sizeof *cells)) {
        memcpy(found, last->found, size * sizeof *found);
        return;
    }
    find_groups(planner, cells, count, through_classes, found, group_of);
    last = planner->last_groups = B2C_NEW(scratch, struct b2c_last_groups, 1);
    last->count = count, last->through_classes = through_classes;
    last->cells = memcpy(B2C_NEW(scratch, int, size), cells, size * sizeof *cells);
    last->found = memcpy(B2C_NEW(scratch, b2c_membership, size), found, size * sizeof *found);
}
