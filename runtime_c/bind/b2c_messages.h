/* Messages in the user's own names. Each is built in order: begin, the cause, the place, notes, and raise. */
#ifndef B2C_MESSAGES_H
#define B2C_MESSAGES_H

#include "bind/b2c_graph.h"

typedef struct {
    const b2c_graph *graph;
    b2c_text text;
    char buffer[sizeof((b2c_error *)0)->text];
    size_t cause_start;
    b2c_place place;
} b2c_message;

/* Start "FILE:LINE:COLUMN: error: ", or just "error: " if place is NULL, and return the text to add the cause to. */
b2c_text *b2c_begin(b2c_message *message, const b2c_graph *graph, const b2c_place *place);

/* End the cause with the source line, and a note of these loop indices, or of those of this node. */
void b2c_show_source(b2c_message *message);
void b2c_show_indices(b2c_message *message, const b2c_statement *statement, const double *indices, int depth);
void b2c_show_node(b2c_message *message, int node);

/* Add a note of the cells of the data that are likeliest to be why a node has no legal value or density. */
void b2c_show_data(b2c_message *message, int node);

B2C_NORETURN void b2c_raise(b2c_message *message, b2c_error_context *on_error, b2c_status status);

const char *b2c_name_of(b2c_arena *arena, const b2c_graph *graph, int variable); /* as b2c_say_name gives it */
void b2c_say_name(b2c_text *text, const b2c_graph *graph, int variable);
void b2c_say_cell(b2c_text *text, const b2c_graph *graph, int variable, int cell);
void b2c_say_target(b2c_text *text, const b2c_graph *graph, int node);
void b2c_say_shape(b2c_text *text, int rank, const int64_t *shape);
void b2c_say_range(b2c_text *text, double low, double high);
void b2c_say_source(b2c_text *text, const b2c_graph *graph, b2c_place place);

/* How many slips of the keyboard part two names; a change of case counts for less. 99 if they are not alike. */
int b2c_name_distance(const char *a, const char *b);
const char *b2c_nearest_variable(const b2c_graph *graph, const char *name); /* NULL if none is near */

/* The loop indices of a node's row; returns how many. */
int b2c_locate(const b2c_graph *graph, int node, double *indices);

#endif
