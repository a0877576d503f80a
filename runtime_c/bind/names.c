/* What can be said of a model's variables before there are any data. */
#include "b2c.h"
#include "b2c_generated.h"

int b2c_list(const b2c_program *program, int number, b2c_name *name) {
    int variable = 0;
    for (; variable < program->symbol_count; variable++)
        if (!program->symbols[variable].is_hidden && number-- == 0) break;
    if (variable == program->symbol_count) return 0;
    *name = (b2c_name){program->symbols[variable].name, program->symbols[variable].rank, 0, 0};
    for (int s = 0; s < program->statement_count; s++) {
        const b2c_statement *statement = &program->statements[s];
        if (statement->kind == B2C_DECLARATION || statement->references->variable != variable) continue;
        const int is_drawn = statement->kind == B2C_STOCHASTIC || statement->flags & B2C_FIELD;
        if (is_drawn && !(statement->flags & B2C_AT_BIND))
            name->is_stochastic = 1;
        else
            name->is_logical = 1;
    }
    return 1;
}
