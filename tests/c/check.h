/* Checks for the C tests. A test's main ends with `return failures > 0`. */
#ifndef CHECK_H
#define CHECK_H

#include <stdio.h>

static int failures;

/* After the condition come a printf format and its arguments, which describe the case. */
#define CHECK(condition, ...)                                                                                          \
    do {                                                                                                               \
        if (!(condition) && failures++ < 40) {                                                                         \
            printf("%s:%d: %s: ", __FILE__, __LINE__, #condition);                                                     \
            printf(__VA_ARGS__);                                                                                       \
            printf("\n");                                                                                              \
        }                                                                                                              \
    } while (0)

#define COUNT(array) ((int)(sizeof(array) / sizeof *(array)))

#endif
