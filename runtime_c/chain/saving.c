/* A chain as bytes. Nothing here knows the chain's fields: its struct and the blocks of its arena are stored as their
 * differences from those of a newly equipped chain, so pointers into the model, and untouched planes, take no room.
 *
 * The bytes are words: the header, the blocks' sizes, the runs that differ in each region, and the struct's pointers. */
#include <stdlib.h>
#include <string.h>

#include "chain/b2c_life.h"

typedef uintptr_t word;
enum { CHAIN_WORDS = sizeof(b2c_chain) / sizeof(word), NOWHERE = -1 };

typedef struct {
    char label[16];
    uint64_t fingerprint, size, checksum;
} header;

static const char LABEL[16] = "bugs2c chain";

/* Region 0 is a chain's struct, and the rest are the blocks of its arena, oldest first. */
typedef struct {
    word *at;
    size_t count;
} region;
typedef B2C_LIST(region) regions;

static regions regions_of(const b2c_chain *chain, b2c_arena *scratch) {
    regions all = {0};
    B2C_PUSH(scratch, all) = (region){(word *)(word)chain, CHAIN_WORDS};
    for (void *block = b2c_next_block(&chain->arena, NULL); block; block = b2c_next_block(&chain->arena, block))
        B2C_PUSH(scratch, all) = (region){block, (b2c_block_size(block) + sizeof(word) - 1) / sizeof(word)};
    return all;
}

static word word_at(const void *words, size_t k) {
    word value;
    memcpy(&value, (const char *)words + k * sizeof value, sizeof value);
    return value;
}

static int region_holding(const regions *all, word address) {
    for (int r = 0; r < all->count; r++)
        if (address - (word)all->at[r].at <= all->at[r].count * sizeof(word)) return r;
    return NOWHERE;
}

/* Whether word k of the struct belongs to the call in progress, and not to the chain. */
static int is_in_escape(size_t k) {
    return k * sizeof(word) - offsetof(b2c_chain, on_error) < sizeof(b2c_error_context);
}

static uint64_t hash_bytes(uint64_t hash, const void *bytes, size_t size) {
    for (size_t k = 0; k < size / sizeof(word); k++) hash = b2c_mix(hash, word_at(bytes, k));
    for (size_t k = size - size % sizeof(word); k < size; k++) hash = b2c_mix(hash, ((const unsigned char *)bytes)[k]);
    return b2c_mix(hash, size);
}

static uint64_t hash_line(uint64_t hash, const b2c_program *program, b2c_place place) {
    const char *line = program->lines[place.line];
    return line ? hash_bytes(hash, line, strlen(line)) : hash;
}

/* Another processor may round computed values otherwise, so they count only by their first digits, or not at all. */
static uint64_t hash_data(uint64_t hash, const b2c_space *space) {
    for (int cell = 0; cell < space->size; cell++) {
        const float rough = (float)space->value[cell];
        if (space->known[cell] == B2C_GIVEN)
            hash = hash_bytes(hash + (uint64_t)cell, &space->value[cell], sizeof(double));
        else if (space->known[cell] && space->stochastic[cell] >= 0)
            hash = hash_bytes(hash, &rough, sizeof rough);
    }
    return hash;
}

/* Covers the model's text, its data, its updates, and the layout of a chain. */
static uint64_t fingerprint(const b2c_model *model, const regions *fresh) {
    const b2c_graph *graph = &model->graph;
    uint64_t hash = hash_bytes(0, model->explanation.at, model->explanation.length);
    for (int s = 0; s < graph->program->statement_count; s++) {
        const b2c_statement *statement = &graph->program->statements[s];
        hash = hash_line(hash, graph->program, statement->place);
        for (int k = 0; k < statement->column_count; k++)
            hash = hash_line(hash, graph->program, statement->references[k].place);
    }
    for (int s = 0; s < 2; s++) hash = hash_data(hash, &graph->space[s]);
    for (int r = 0; r < fresh->count; r++) hash = b2c_mix(hash, fresh->at[r].count);
    for (size_t k = 0; k < CHAIN_WORDS; k++)
        hash = b2c_mix(hash, !is_in_escape(k) && region_holding(fresh, word_at(fresh->at->at, k)) != NOWHERE);
    return hash;
}

/* ---- Saving ---- */

typedef struct {
    char *bytes;
    size_t size, room;
} writer;

static void put(writer *out, word value) {
    if (out->size + sizeof value <= out->room) memcpy(out->bytes + out->size, &value, sizeof value);
    out->size += sizeof value;
}

/* Each run is a length, a place and its words. A length of 0 ends them. A NULL `usual` is all zeros. */
static void put_differences(writer *out, const void *words, const void *usual, size_t count) {
    for (size_t start = 0, end; start < count; start = end + 1) {
        for (end = start; end < count && word_at(words, end) != (usual ? word_at(usual, end) : 0);) end++;
        if (end == start) continue;
        put(out, end - start);
        put(out, start);
        for (size_t k = start; k < end; k++) put(out, word_at(words, k));
    }
    put(out, 0);
}

/* The region that word k of the struct points into. It is a pointer if a new chain has one there, or a block starts
 * at that very address. */
static int target_of(const regions *own, const regions *fresh, size_t k) {
    const word value = word_at(own->at->at, k);
    const int r = is_in_escape(k) ? NOWHERE : region_holding(own, value);
    if (r == NOWHERE || value == (word)own->at[r].at) return r;
    return region_holding(fresh, word_at(fresh->at->at, k)) == NOWHERE ? NOWHERE : r;
}

static void write_chain(writer *out, const b2c_chain *chain, b2c_chain *blank) {
    b2c_arena *scratch = &blank->scratch_arena;
    const regions own = regions_of(chain, scratch), fresh = regions_of(blank, scratch);
    b2c_chain *plain = memcpy(B2C_NEW(scratch, b2c_chain, 1), chain, sizeof *chain);
    for (size_t k = 0; k < CHAIN_WORDS; k++)
        if (target_of(&own, &fresh, k) != NOWHERE) memcpy((word *)(void *)plain + k, fresh.at->at + k, sizeof(word));
    plain->arena = blank->arena, plain->scratch_arena = blank->scratch_arena, plain->window_arena = blank->window_arena;
    memcpy(&plain->on_error, &blank->on_error, sizeof plain->on_error);
    plain->watcher = blank->watcher;
    plain->is_cancelled = 0;

    put(out, (word)own.count);
    for (int r = fresh.count; r < own.count; r++) put(out, own.at[r].count);
    for (int r = 0; r < own.count; r++)
        put_differences(out, r ? own.at[r].at : (void *)plain, r < fresh.count ? fresh.at[r].at : NULL,
                        own.at[r].count);
    for (size_t k = 0; k < CHAIN_WORDS; k++) {
        const int r = target_of(&own, &fresh, k);
        if (r == NOWHERE) continue;
        put(out, k);
        put(out, (word)r);
        put(out, word_at(chain, k) - (word)own.at[r].at);
    }
    if (out->size > out->room) return;
    header head = {"", fingerprint(chain->model, &fresh), out->size,
                   hash_bytes(0, out->bytes + sizeof head, out->size - sizeof head)};
    memcpy(head.label, LABEL, sizeof LABEL);
    memcpy(out->bytes, &head, sizeof head);
}

size_t b2c_save(const b2c_chain *chain, void *bytes, size_t room) {
    b2c_chain *const blank = calloc(1, sizeof *blank);
    if (!blank) return 0;
    if (setjmp(blank->on_error.jump)) return b2c_free_chain(blank), 0;
    writer out = {bytes, sizeof(header), room};
    b2c_equip_chain(blank, chain->model);
    write_chain(&out, chain, blank);
    b2c_free_chain(blank);
    return out.size;
}

/* ---- Restoring ---- */

typedef struct {
    const char *at, *end;
    b2c_error_context *on_error;
} reader;

static B2C_NORETURN void refuse_damaged(b2c_error_context *on_error) {
    b2c_fail(on_error, B2C_BAD_INPUT, "error: this saved chain is cut short or damaged");
}

static word take(reader *in, word most) {
    if ((size_t)(in->end - in->at) < sizeof(word) || word_at(in->at, 0) > most) refuse_damaged(in->on_error);
    const word value = word_at(in->at, 0);
    in->at += sizeof value;
    return value;
}

static void take_differences(reader *in, const region *into) {
    for (size_t length; (length = take(in, into->count));) {
        word *at = into->at + take(in, into->count - length);
        if (length > (size_t)(in->end - in->at) / sizeof(word)) refuse_damaged(in->on_error);
        memcpy(at, in->at, length * sizeof(word));
        in->at += length * sizeof(word);
    }
}

typedef struct {
    const b2c_model *model;
    const char *bytes;
    size_t size;
} saved_chain;

static void read_chain(b2c_chain *chain, const void *context) {
    const saved_chain *saved = context;
    const char *bytes = saved->bytes;
    const size_t size = saved->size;
    b2c_error_context *on_error = &chain->on_error;
    b2c_equip_chain(chain, saved->model);
    regions all = regions_of(chain, &chain->scratch_arena);
    header head;
    if (size < sizeof head) refuse_damaged(on_error);
    memcpy(&head, bytes, sizeof head);
    if (memcmp(head.label, LABEL, sizeof LABEL))
        b2c_fail(on_error, B2C_BAD_INPUT, "error: these bytes are not a saved chain");
    if (head.size != size || head.checksum != hash_bytes(0, bytes + sizeof head, size - sizeof head))
        refuse_damaged(on_error);
    if (head.fingerprint != fingerprint(chain->model, &all))
        b2c_fail(on_error, B2C_BAD_INPUT,
                 "error: this chain was saved from another model, other data, other choices of update or another "
                 "version of bugs2c");

    reader in = {bytes + sizeof head, bytes + size, on_error};
    for (const word count = take(&in, size); (word)all.count < count;) {
        const size_t words = take(&in, UINTPTR_MAX);
        const region added = {B2C_NEW(&chain->arena, word, words), words};
        B2C_PUSH(&chain->scratch_arena, all) = added;
    }
    for (int r = 0; r < all.count; r++) take_differences(&in, &all.at[r]);
    while (in.at != in.end) {
        word *slot = all.at->at + take(&in, CHAIN_WORDS - 1);
        const region *target = &all.at[take(&in, (word)all.count - 1)];
        const char *pointer = (char *)target->at + take(&in, target->count * sizeof(word));
        memcpy(slot, &pointer, sizeof pointer);
    }
    b2c_empty(&chain->scratch_arena);
}

b2c_status b2c_restore(const b2c_model *model, const void *bytes, size_t size, b2c_chain **result, b2c_error *error) {
    return b2c_make_chain(read_chain, &(saved_chain){model, bytes, size}, result, error);
}
