/* One run of one statement's loops. */
#ifndef B2C_BINDER_H
#define B2C_BINDER_H

#include "bind/b2c_graph.h"

enum { B2C_RECENT = 4 };
enum { B2C_ITS_ADDRESS = -1, B2C_ITS_SIZE = -2 }; /* in place of a cell that is waited for */

typedef enum { B2C_MEASURE, B2C_LIST_ROWS, B2C_LOCATE } b2c_purpose;

struct b2c_binder {
    b2c_graph *graph;
    b2c_purpose purpose;
    int statement;
    int guesses_extents; /* a variable's size so far will do, when nothing else can make progress */
    int rows, wanted_row, depth;
    double passes, index[B2C_MAX_RANK], last[B2C_MAX_RANK];
    struct { /* what it is waiting for: a variable's address or size, or a cell's value */
        int variable, cell;
        b2c_place place;
    } wait;
    struct { /* the last few values that it looked up, one of which may be to blame for a bad index */
        const b2c_reference *reference;
        int cell;
    } recent[B2C_RECENT];
    unsigned lookups;
    jmp_buf pause;
};

/* Returns 1 if it ran to the end, and 0 if it is waiting or has found its row. */
int b2c_run_loops(b2c_binder *bind);

#endif
