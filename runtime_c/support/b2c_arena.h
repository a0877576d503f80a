/* Memory that is freed all at once, and the one way out of a call that fails. */
#ifndef B2C_ARENA_H
#define B2C_ARENA_H

#include <setjmp.h>
#include <stddef.h>
#include <stdint.h>

#include "b2c_types.h"

#ifdef __GNUC__
#define B2C_NORETURN __attribute__((noreturn))
#define B2C_FORMAT(text, first) __attribute__((format(printf, text, first)))
#define B2C_PREFETCH(address) __builtin_prefetch(address)
#else
#define B2C_NORETURN
#define B2C_FORMAT(text, first)
#define B2C_PREFETCH(address) ((void)(address))
#endif

/* A public function sets this with setjmp. Whatever fails below it jumps back, with the message written. */
typedef struct {
    jmp_buf jump;
    b2c_error *error;
    volatile b2c_status status;
} b2c_error_context;

typedef struct {
    struct b2c_block *blocks;
    b2c_error_context *on_error;
} b2c_arena;

/* Fill in an error that has no place in the model, unless it is NULL. Returns the status. */
b2c_status b2c_write_error(b2c_error *error, b2c_status status, const char *message);

B2C_NORETURN void b2c_fail(b2c_error_context *on_error, b2c_status status, const char *message);
B2C_NORETURN void b2c_unwind(b2c_error_context *on_error, b2c_status status); /* once the error is written */
b2c_status b2c_out_of_memory(b2c_error *error); /* for when there is no error context yet */

/* Zeroed, aligned for any vector, and readable for one vector past its end. */
void *b2c_allocate(b2c_arena *arena, size_t count, size_t size);
void *b2c_resize(b2c_arena *arena, void *old, size_t old_count, size_t count, size_t size);
void b2c_release(b2c_arena *arena, void *memory);
void b2c_release_since(b2c_arena *arena, const struct b2c_block *mark); /* an earlier value of `blocks` */
void b2c_empty(b2c_arena *arena);

#define B2C_NEW(arena, type, count) ((type *)b2c_allocate(arena, (size_t)(count), sizeof(type)))

/* A list is any struct with `at`, `count` and `capacity`. This makes room for one more item, and names it. */
#define B2C_LIST(type)                                                                                                 \
    struct {                                                                                                           \
        type *at;                                                                                                      \
        int count, capacity;                                                                                           \
    }
#define B2C_PUSH(arena, list)                                                                                          \
    (*((list).count == (list).capacity                                                                                 \
           ? (void)((list).at = b2c_grow(arena, (list).at, &(list).capacity, sizeof *(list).at))                       \
           : (void)0,                                                                                                  \
       &(list).at[(list).count++]))
void *b2c_grow(b2c_arena *arena, void *items, int *capacity, size_t size);

typedef B2C_LIST(int) b2c_ints;
typedef B2C_LIST(double) b2c_doubles;

int *b2c_filled(b2c_arena *arena, size_t count, int value);

/* Sort non-negative items, ascending, in linear time, and drop repeats. */
void b2c_sort_distinct(b2c_arena *arena, b2c_ints *items);
void b2c_sort_numbers(double *numbers, int count);

/* The places of non-negative keys, from the least key up; equal ones keep their order. And items put in such an order. */
int *b2c_order_by_key(b2c_arena *arena, const int *keys, int count);
void b2c_permute(b2c_arena *arena, int *items, const int *order, int count);

/* Union-find: items that begin each in a part of its own. A part is named by one of its items. */
int *b2c_new_partition(b2c_arena *arena, int count);
int b2c_part_of(int *partition, int item);
void b2c_unite(int *partition, int first, int second);

static inline uint64_t b2c_mix(uint64_t hash, uint64_t word) {
    hash = (hash ^ word) * 0x9e3779b97f4a7c15u;
    return hash ^ hash >> 29;
}

/* Text in a buffer of fixed size; what does not fit is dropped. */
typedef struct {
    char *at;
    size_t length, capacity;
} b2c_text;

b2c_text b2c_new_text(b2c_arena *arena, size_t capacity);
B2C_FORMAT(2, 3) void b2c_say(b2c_text *text, const char *format, ...);

#endif
