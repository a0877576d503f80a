#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "support/b2c_archive.h"

typedef struct {
    uint64_t name_length, size;
} field_header;

void b2c_set_scope(b2c_archive *archive, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(archive->scope, sizeof archive->scope, format, arguments);
    va_end(arguments);
}

static void put(b2c_archive *archive, const void *bytes, size_t size) {
    if (size && archive->at + size <= archive->size) memcpy(archive->destination + archive->at, bytes, size);
    archive->at += size;
}

/* The search begins where the last one ended, since fields are usually loaded in the order in which they were saved. */
static int load(b2c_archive *archive, const char *name, void *value, size_t size) {
    const size_t scope_length = strlen(archive->scope), name_length = strlen(name);
    for (int pass = 0; pass < 2; pass++, archive->at = 0)
        for (field_header field; archive->size - archive->at >= sizeof field;) {
            const char *text = archive->source + archive->at + sizeof field;
            const size_t left = archive->size - archive->at - sizeof field;
            memcpy(&field, text - sizeof field, sizeof field);
            if (field.name_length > left || field.size > left - field.name_length) return 0;
            archive->at += sizeof field + (size_t)(field.name_length + field.size);
            if (field.name_length != scope_length + name_length || memcmp(text, archive->scope, scope_length) ||
                memcmp(text + scope_length, name, name_length))
                continue;
            if (size && field.size == size) memcpy(value, text + field.name_length, size);
            return field.size == size;
        }
    return 0;
}

void b2c_archive_bytes(b2c_archive *archive, const char *name, void *value, size_t size) {
    if (b2c_is_loading(archive)) {
        archive->is_complete &= load(archive, name, value, size);
        return;
    }
    const field_header field = {strlen(archive->scope) + strlen(name), size};
    put(archive, &field, sizeof field);
    put(archive, archive->scope, strlen(archive->scope));
    put(archive, name, strlen(name));
    put(archive, value, size);
}

void b2c_archive_optional(b2c_archive *archive, const char *name, void *value, size_t size) {
    const int was_complete = archive->is_complete;
    b2c_archive_bytes(archive, name, value, size);
    archive->is_complete = was_complete;
}

void b2c_archive_rng(b2c_archive *archive, b2c_rng *rng) {
    B2C_ARCHIVE(archive, "xoshiro", rng->state);
    B2C_ARCHIVE(archive, "uniforms", rng->uniforms);
    B2C_ARCHIVE(archive, "normals", rng->normals);
    B2C_ARCHIVE(archive, "exponentials", rng->exponentials);
    B2C_ARCHIVE(archive, "uniforms left", rng->uniforms_left);
    B2C_ARCHIVE(archive, "normals left", rng->normals_left);
    B2C_ARCHIVE(archive, "exponentials left", rng->exponentials_left);
}

b2c_bytes b2c_to_bytes(b2c_arena *arena, void (*archive)(void *, b2c_archive *), void *object) {
    b2c_archive measured = {0};
    archive(object, &measured);
    b2c_archive saved = {.destination = B2C_NEW(arena, char, measured.at + 1), .size = measured.at};
    archive(object, &saved);
    return (b2c_bytes){saved.destination, saved.size};
}

int b2c_from_bytes(b2c_bytes bytes, void (*archive)(void *, b2c_archive *), void *object) {
    b2c_archive loaded = {.source = bytes.at, .size = bytes.size, .is_complete = 1};
    archive(object, &loaded);
    return loaded.is_complete;
}

uint64_t b2c_hash_bytes(uint64_t hash, const void *bytes, size_t size) {
    for (size_t done = 0; done < size; done += sizeof hash) {
        uint64_t word = 0;
        memcpy(&word, (const char *)bytes + done, size - done < sizeof word ? size - done : sizeof word);
        hash = b2c_mix(hash, word);
    }
    return b2c_mix(hash, size);
}
