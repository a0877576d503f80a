/* The cells of the data behind a node that has no legal value. */
#include "bind/b2c_messages.h"

enum { MOST_SHOWN = 8, MOST_VISITS = 2000 };

/* How likely a cell is to be the cause. Only those of the highest kind are shown. */
typedef enum { SHARED_BY_ROWS, OF_THIS_ROW, GIVES_NO_NUMBER } suspicion;

typedef struct {
    const b2c_graph *graph;
    suspicion highest;
    int count, is_cut_short, visits, variable[MOST_SHOWN], cell[MOST_SHOWN];
} search;

static void suspect(search *found, int variable, int cell, suspicion level) {
    if (level < found->highest) return;
    if (level > found->highest) found->highest = level, found->count = found->is_cut_short = 0;
    for (int k = 0; k < found->count; k++)
        if (found->variable[k] == variable && found->cell[k] == cell) return;
    if (found->count == MOST_SHOWN)
        found->is_cut_short = 1;
    else
        found->variable[found->count] = variable, found->cell[found->count++] = cell;
}

static void visit_node(search *found, int node, int first_column, suspicion inherited, int depth) {
    const b2c_graph *graph = found->graph;
    if (found->visits++ > MOST_VISITS || depth > B2C_MAX_RANK) return;
    for (int column = first_column; column < b2c_statement_of(graph, node)->column_count; column++) {
        const b2c_cells cells = b2c_cells_of(graph, node, column);
        const int is_shared =
            cells.reference->flags & B2C_SHARED && graph->table[graph->statement_of.at[node]].row_count > 1;
        for (int k = 0; k < cells.count && (!column || cells.reference->flags & B2C_LIVE); k++) {
            const int cell = b2c_cell_at(&cells, k), known = cells.space->known[cell];
            const suspicion level = known && !isfinite(cells.space->value[cell]) ? GIVES_NO_NUMBER
                                    : is_shared && inherited == OF_THIS_ROW      ? SHARED_BY_ROWS
                                                                                 : inherited;
            if (known == B2C_GIVEN)
                suspect(found, cells.reference->variable, cell, level);
            else if (cells.space->logical[cell] >= 0)
                visit_node(found, cells.space->logical[cell], 1, level, depth + 1);
        }
    }
}

void b2c_show_data(b2c_message *message, int node) {
    const b2c_graph *graph = message->graph;
    const b2c_cells own = b2c_cells_of(graph, node, 0);
    search found = {.graph = graph};
    visit_node(&found, node, own.count != 1 || own.space->known[own.start] == B2C_COMPUTED ? 0 : 1, OF_THIS_ROW, 0);
    const char *joint =
        found.highest == GIVES_NO_NUMBER ? "\n  note: no finite number comes from " : "\n  note: the data here are ";
    for (int k = 0; k < found.count; k++, joint = ", ") {
        const b2c_space *space = &graph->space[graph->program->symbols[found.variable[k]].is_random];
        b2c_say(&message->text, "%s", joint);
        b2c_say_cell(&message->text, graph, found.variable[k], found.cell[k]);
        b2c_say(&message->text, " = %.15g", space->value[found.cell[k]]);
    }
    if (found.is_cut_short) b2c_say(&message->text, ", ...");
}
