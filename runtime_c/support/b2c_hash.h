/* An open-addressing hash table that numbers distinct things from 0, in the order in which they are first met. */
#ifndef B2C_HASH_H
#define B2C_HASH_H

#include "support/b2c_arena.h"

/* The caller keeps the things themselves. Make one as {arena}. */
typedef struct {
    b2c_arena *arena;
    int *slots;
    size_t capacity;
    B2C_LIST(uint64_t) hashes; /* by number */
} b2c_hash_table;

/* Whether the thing with this number is the one that is sought. */
typedef int b2c_is_sought(const void *sought, int number);

/* The number of the thing that is sought. If it is new, that is the count of things before the call. */
int b2c_find_or_add(b2c_hash_table *table, uint64_t hash, b2c_is_sought *is_sought, const void *sought);
void b2c_free_hash_table(b2c_hash_table *table);

typedef B2C_LIST(uint64_t) b2c_words;

/* The same for sequences of words, which it keeps. Make one as {{arena}}. */
typedef struct {
    b2c_hash_table table;
    b2c_words words;
    b2c_ints starts;
} b2c_key_table;

int b2c_intern(b2c_key_table *keys, const uint64_t *key, int length);
void b2c_clear_keys(b2c_key_table *keys);

static inline int b2c_key_count(const b2c_key_table *keys) { return keys->starts.count; }

/* Valid until the next key is added. */
static inline const uint64_t *b2c_key(const b2c_key_table *keys, int number) {
    return keys->words.at + keys->starts.at[number];
}

#endif
