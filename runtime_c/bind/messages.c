#include "bind/b2c_messages.h"

#include <ctype.h>
#include <string.h>

enum { LONGEST_NAME = 63, SHOWN_BEFORE = 80, SHOWN = 160, UNLIKE = 99 };

/* Columns count characters, and the text is UTF-8. */
static const char *skip_letters(const char *text, int count) {
    for (; count > 0 && *text; count--) {
        text++;
        while ((*text & 0xC0) == 0x80) text++;
    }
    return text;
}

static int letters(const char *text, const char *end) {
    int count = 0;
    for (; text < end; text++) count += (*text & 0xC0) != 0x80;
    return count;
}

b2c_text *b2c_begin(b2c_message *message, const b2c_graph *graph, const b2c_place *place) {
    message->graph = graph;
    message->text = (b2c_text){message->buffer, 0, sizeof message->buffer};
    message->place = place ? *place : (b2c_place){0, 0, 0};
    if (place) b2c_say(&message->text, "%s:%d:%d: ", graph->program->file, place->line, place->column);
    b2c_say(&message->text, "error: ");
    message->cause_start = message->text.length;
    return &message->text;
}

void b2c_show_source(b2c_message *message) {
    const b2c_place place = message->place;
    const int skipped = place.column - 1 > SHOWN_BEFORE ? place.column - 1 - SHOWN_BEFORE : 0;
    const char *shown = skip_letters(message->graph->program->lines[place.line], skipped);
    const char *end = skip_letters(shown, SHOWN);
    const int offset = place.column - 1 - skipped, room = letters(shown, end) - offset;
    int digits = 0;
    for (int line = place.line; line; line /= 10) digits++;
    b2c_say(&message->text, "\n  %d | %.*s\n  %*s | %*s^", place.line, (int)(end - shown), shown, digits, "", offset,
            "");
    for (int k = 1; k < place.length && k < room; k++) b2c_say(&message->text, "^");
}

void b2c_show_indices(b2c_message *message, const b2c_statement *statement, const double *indices, int depth) {
    const char *joint = "\n  note: this happens at ";
    b2c_show_source(message);
    for (int d = 0; d < depth; d++) {
        if (!statement->loops[d]) continue;
        b2c_say(&message->text, "%s%s = %.15g", joint, statement->loops[d], indices[d]);
        joint = ", ";
    }
}

void b2c_show_node(b2c_message *message, int node) {
    double indices[B2C_MAX_RANK];
    const int depth = b2c_locate(message->graph, node, indices);
    b2c_show_indices(message, b2c_statement_of(message->graph, node), indices, depth);
}

void b2c_raise(b2c_message *message, b2c_error_context *on_error, b2c_status status) {
    b2c_error *error = on_error->error;
    b2c_write_error(error, status, message->buffer);
    if (error && message->place.line) {
        error->file = message->graph->program->file;
        error->line = message->place.line, error->column = message->place.column;
        error->length = message->place.length;
        error->cause_start = (int32_t)message->cause_start;
        error->cause_length = (int32_t)strcspn(error->text + error->cause_start, "\n");
    }
    b2c_unwind(on_error, status);
}

void b2c_say_name(b2c_text *text, const b2c_graph *graph, int variable) {
    b2c_say(text, "%s", graph->program->symbols[variable].name);
}

static int index_of(const b2c_graph *graph, int variable, int cell, int d) {
    const b2c_layout *layout = &graph->layout[variable];
    return (cell - graph->storage[variable].start) / layout->stride[d] % layout->extent[d] + 1;
}

static void say_cells(b2c_text *text, const b2c_graph *graph, int variable, int first, int last) {
    const int rank = graph->program->symbols[variable].rank;
    b2c_say_name(text, graph, variable);
    for (int d = 0; d < rank; d++) {
        const int from = index_of(graph, variable, first, d), to = index_of(graph, variable, last, d);
        b2c_say(text, "%c%d", d ? ',' : '[', from);
        if (to != from) b2c_say(text, ":%d", to);
    }
    if (rank) b2c_say(text, "]");
}

void b2c_say_cell(b2c_text *text, const b2c_graph *graph, int variable, int cell) {
    say_cells(text, graph, variable, cell, cell);
}

void b2c_say_target(b2c_text *text, const b2c_graph *graph, int node) {
    const b2c_cells cells = b2c_cells_of(graph, node, 0);
    const b2c_table *table = &graph->table[graph->statement_of.at[node]];
    if (table->origin)
        b2c_say_cell(text, graph, cells.reference->variable, table->origin[node - table->first_node].cell);
    else if (cells.count)
        say_cells(text, graph, cells.reference->variable, cells.start, b2c_cell_at(&cells, cells.count - 1));
    else
        b2c_say_name(text, graph, cells.reference->variable);
}

void b2c_say_shape(b2c_text *text, int rank, const int64_t *shape) {
    if (rank == 0) b2c_say(text, "one number");
    if (rank == 1) b2c_say(text, "a vector of %lld", (long long)shape[0]);
    for (int d = 0; rank > 1 && d < rank; d++) b2c_say(text, d ? " by %lld" : "an array of %lld", (long long)shape[d]);
}

void b2c_say_range(b2c_text *text, double low, double high) {
    if (high == INFINITY)
        b2c_say(text, "%.15g or more", low);
    else if (low == -INFINITY)
        b2c_say(text, "%.15g or less", high);
    else
        b2c_say(text, "from %.15g to %.15g", low, high);
}

void b2c_say_source(b2c_text *text, const b2c_graph *graph, b2c_place place) {
    const char *start = skip_letters(graph->program->lines[place.line], place.column - 1);
    const char *end = skip_letters(start, place.length < SHOWN_BEFORE ? place.length : SHOWN_BEFORE);
    b2c_say(text, "%.*s%s", (int)(end - start), start, letters(start, end) < place.length ? " ..." : "");
}

static int least(int a, int b) { return a < b ? a : b; }

/* Levenshtein's distance, doubled, with 1 for a change of case or between '.' and '_'. One digit for another is no slip. */
int b2c_name_distance(const char *a, const char *b) {
    const size_t m = strlen(a), n = strlen(b);
    int cost[LONGEST_NAME + 1];
    if (m > LONGEST_NAME || n > LONGEST_NAME) return UNLIKE;
    for (size_t j = 0; j <= n; j++) cost[j] = 2 * (int)j;
    for (size_t i = 1; i <= m; i++) {
        int diagonal = cost[0];
        cost[0] = 2 * (int)i;
        for (size_t j = 1; j <= n; j++) {
            const int x = (unsigned char)a[i - 1], y = (unsigned char)b[j - 1], above = cost[j];
            const int is_style = tolower(x) == tolower(y) || (ispunct(x) && ispunct(y));
            const int change = x == y ? 0 : is_style ? 1 : isdigit(x) && isdigit(y) ? UNLIKE : 2;
            cost[j] = least(diagonal + change, 2 + least(above, cost[j - 1]));
            diagonal = above;
        }
    }
    return cost[n] <= (m <= 2 ? (int)m : m <= 5 ? 3 : 4) - (m == 2 && n != 2) ? cost[n] : UNLIKE;
}

const char *b2c_nearest_variable(const b2c_graph *graph, const char *name) {
    const char *nearest = NULL;
    int best = UNLIKE;
    for (int v = 0; v < graph->program->symbol_count; v++) {
        const char *other = graph->program->symbols[v].name;
        const int distance = b2c_name_distance(name, other);
        if (distance && distance < best && !b2c_is_hidden(graph, v)) best = distance, nearest = other;
    }
    return nearest;
}

const char *b2c_name_of(b2c_arena *arena, const b2c_graph *graph, int variable) {
    b2c_text text = b2c_new_text(arena, strlen(graph->program->symbols[variable].name) + 64);
    b2c_say_name(&text, graph, variable);
    return text.at;
}
