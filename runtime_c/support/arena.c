#ifndef _DEFAULT_SOURCE
#define _DEFAULT_SOURCE /* for madvise, under a strict -std */
#endif
#include "support/b2c_arena.h"

#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#ifdef __linux__
#include <sys/mman.h>
#endif

enum { ALIGNMENT = 64, HUGE_PAGE = 1 << 21, LONG_LIST = 1 << 18 };

/* It lies just before the memory that is handed out. */
typedef struct b2c_block {
    struct b2c_block *previous, *next;
    void *start;
} b2c_block;

b2c_status b2c_write_error(b2c_error *error, b2c_status status, const char *message) {
    static const char label[] = "error: ";
    if (!error) return status;
    *error = (b2c_error){.code = status, .cause_start = strncmp(message, label, strlen(label)) ? 0 : sizeof label - 1};
    snprintf(error->text, sizeof error->text, "%s", message);
    error->cause_length = (int32_t)strcspn(error->text + error->cause_start, "\n");
    return status;
}

void b2c_fail(b2c_error_context *on_error, b2c_status status, const char *message) {
    b2c_write_error(on_error->error, status, message);
    b2c_unwind(on_error, status);
}

void b2c_unwind(b2c_error_context *on_error, b2c_status status) {
    on_error->status = status;
    longjmp(on_error->jump, 1);
}

static const char NO_MEMORY[] = "error: there is not enough memory for this model";

b2c_status b2c_out_of_memory(b2c_error *error) { return b2c_write_error(error, B2C_NO_MEMORY, NO_MEMORY); }

/* With small pages, most reads at random from a long array would miss the processor's cache of addresses too. */
static void ask_for_huge_pages(char *memory, size_t bytes) {
#ifdef MADV_HUGEPAGE
    const size_t before = -(uintptr_t)memory % HUGE_PAGE;
    if (bytes >= 2 * HUGE_PAGE) madvise(memory + before, (bytes - before) / HUGE_PAGE * HUGE_PAGE, MADV_HUGEPAGE);
#else
    (void)memory, (void)bytes;
#endif
}

void *b2c_allocate(b2c_arena *arena, size_t count, size_t size) {
    const size_t extra = sizeof(b2c_block) + 3 * ALIGNMENT;
    char *start = count <= (SIZE_MAX - extra) / size ? calloc(count * size + extra, 1) : NULL;
    if (!start) b2c_fail(arena->on_error, B2C_NO_MEMORY, NO_MEMORY);
    char *memory = start + sizeof(b2c_block);
    memory += -(uintptr_t)memory % ALIGNMENT;
    b2c_block *block = (b2c_block *)(void *)memory - 1;
    *block = (b2c_block){NULL, arena->blocks, start};
    if (arena->blocks) arena->blocks->previous = block;
    arena->blocks = block;
    ask_for_huge_pages(memory, count * size);
    return memory;
}

void b2c_release(b2c_arena *arena, void *memory) {
    if (!memory) return;
    b2c_block *block = (b2c_block *)memory - 1;
    *(block->previous ? &block->previous->next : &arena->blocks) = block->next;
    if (block->next) block->next->previous = block->previous;
    free(block->start);
}

void b2c_release_since(b2c_arena *arena, const b2c_block *mark) {
    while (arena->blocks != mark) b2c_release(arena, arena->blocks + 1);
}

void b2c_empty(b2c_arena *arena) { b2c_release_since(arena, NULL); }

void *b2c_resize(b2c_arena *arena, void *old, size_t old_count, size_t count, size_t size) {
    void *memory = b2c_allocate(arena, count, size);
    if (old) memcpy(memory, old, old_count * size);
    b2c_release(arena, old);
    return memory;
}

void *b2c_grow(b2c_arena *arena, void *items, int *capacity, size_t size) {
    const int old = *capacity;
    if (old > INT_MAX / 2) b2c_fail(arena->on_error, B2C_NO_MEMORY, "error: this model is too large");
    /* A long list is dear to copy, and the room that it never uses takes no memory. */
    *capacity = !old ? 4 : old < LONG_LIST || old > 16 * LONG_LIST ? 2 * old : 8 * old;
    return b2c_resize(arena, items, (size_t)old, (size_t)*capacity, size);
}

int *b2c_filled(b2c_arena *arena, size_t count, int value) {
    int *items = B2C_NEW(arena, int, count);
    for (size_t k = 0; k < count; k++) items[k] = value;
    return items;
}

int *b2c_new_partition(b2c_arena *arena, int count) {
    int *partition = B2C_NEW(arena, int, count);
    for (int item = 0; item < count; item++) partition[item] = item;
    return partition;
}

int b2c_part_of(int *partition, int item) {
    while (partition[item] != item) item = partition[item] = partition[partition[item]];
    return item;
}

void b2c_unite(int *partition, int first, int second) {
    first = b2c_part_of(partition, first), second = b2c_part_of(partition, second);
    partition[first > second ? first : second] = first > second ? second : first;
}

b2c_text b2c_new_text(b2c_arena *arena, size_t capacity) {
    return (b2c_text){B2C_NEW(arena, char, capacity), 0, capacity};
}

void b2c_say(b2c_text *text, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    const int length = vsnprintf(text->at + text->length, text->capacity - text->length, format, arguments);
    va_end(arguments);
    if (length > 0) text->length += (size_t)length;
    if (text->length >= text->capacity) text->length = text->capacity - 1;
}
