#include <string.h>

#include "support/b2c_hash.h"

static size_t home_slot(const b2c_hash_table *table, uint64_t hash) {
    return (size_t)(b2c_mix(hash, 0) >> 16) & (table->capacity - 1);
}

static void grow(b2c_hash_table *table) {
    b2c_release(table->arena, table->slots);
    table->capacity = table->capacity ? 4 * table->capacity : 16;
    table->slots = b2c_filled(table->arena, table->capacity, -1);
    for (int number = 0; number < table->hashes.count; number++) {
        size_t slot = home_slot(table, table->hashes.at[number]);
        while (table->slots[slot] >= 0) slot = (slot + 1) & (table->capacity - 1);
        table->slots[slot] = number;
    }
}

int b2c_find_or_add(b2c_hash_table *table, uint64_t hash, b2c_is_sought *is_sought, const void *sought) {
    if (2 * (size_t)table->hashes.count >= table->capacity) grow(table);
    size_t slot = home_slot(table, hash);
    for (int number; (number = table->slots[slot]) >= 0; slot = (slot + 1) & (table->capacity - 1))
        if (table->hashes.at[number] == hash && is_sought(sought, number)) return number;
    B2C_PUSH(table->arena, table->hashes) = hash;
    return table->slots[slot] = table->hashes.count - 1;
}

void b2c_free_hash_table(b2c_hash_table *table) {
    b2c_release(table->arena, table->slots);
    b2c_release(table->arena, table->hashes.at);
}

typedef struct {
    const b2c_key_table *keys;
    const uint64_t *key;
    int length;
} sought_key;

static int is_sought_key(const void *context, int number) {
    const sought_key *sought = context;
    const b2c_key_table *keys = sought->keys;
    const int end = number + 1 < keys->starts.count ? keys->starts.at[number + 1] : keys->words.count;
    return end - keys->starts.at[number] == sought->length &&
           !memcmp(b2c_key(keys, number), sought->key, (size_t)sought->length * sizeof *sought->key);
}

int b2c_intern(b2c_key_table *keys, const uint64_t *key, int length) {
    uint64_t hash = 0;
    for (int k = 0; k < length; k++) hash = b2c_mix(hash, b2c_mix(1, key[k]));
    const int number = b2c_find_or_add(&keys->table, hash, is_sought_key, &(sought_key){keys, key, length});
    if (number < keys->starts.count) return number;
    B2C_PUSH(keys->table.arena, keys->starts) = keys->words.count;
    for (int k = 0; k < length; k++) B2C_PUSH(keys->table.arena, keys->words) = key[k];
    return number;
}

/* Its time is in proportion to the number of keys, however large the table once grew. */
void b2c_clear_keys(b2c_key_table *keys) {
    b2c_hash_table *table = &keys->table;
    for (int number = 0; number < table->hashes.count; number++) {
        size_t slot = home_slot(table, table->hashes.at[number]);
        while (table->slots[slot] != number) slot = (slot + 1) & (table->capacity - 1);
        table->slots[slot] = -1;
    }
    table->hashes.count = keys->words.count = keys->starts.count = 0;
}
