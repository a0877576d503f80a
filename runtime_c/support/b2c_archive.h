/* Named fields as bytes. One function lists an object's fields, and serves both to save and to load them.
 *
 * A field is the length of its name and the size of its value, as 64-bit words, and then the two. Loading finds fields
 * by name, so their order is free and unknown ones are passed over. */
#ifndef B2C_ARCHIVE_H
#define B2C_ARCHIVE_H

#include "numerics/b2c_rng.h"
#include "support/b2c_arena.h"

typedef struct {
    const char *source; /* the bytes to load from, or NULL when saving */
    char *destination;
    size_t size;     /* of the source, or of the room in the destination */
    size_t at;       /* saving counts on past the room, and so finds the size that is needed */
    char scope[96];  /* put before each name */
    int is_complete; /* no field that was to be loaded was missing, or of another size */
    int is_tuning;   /* the chain is part of the way through warm-up, so what only that needs is wanted too */
} b2c_archive;

static inline int b2c_is_loading(const b2c_archive *archive) { return archive->source != NULL; }

B2C_FORMAT(2, 3) void b2c_set_scope(b2c_archive *archive, const char *format, ...);
void b2c_archive_bytes(b2c_archive *archive, const char *name, void *value, size_t size);

/* For a field that may be missing, and then keeps the value that it has. Any field that is added to the format must be
 * one of these, or chains that are already saved could not be restored. */
void b2c_archive_optional(b2c_archive *archive, const char *name, void *value, size_t size);
void b2c_archive_rng(b2c_archive *archive, b2c_rng *rng);

#define B2C_ARCHIVE(archive, name, value) b2c_archive_bytes(archive, name, &(value), sizeof(value))
#define B2C_ARCHIVE_OPTIONAL(archive, name, value) b2c_archive_optional(archive, name, &(value), sizeof(value))
#define B2C_ARCHIVE_TUNING(archive, name, value) ((archive)->is_tuning ? B2C_ARCHIVE(archive, name, value) : (void)0)
#define B2C_ARCHIVE_ARRAY(archive, name, items, count)                                                                 \
    b2c_archive_bytes(archive, name, items, (size_t)(count) * sizeof *(items))

/* An object's fields, in memory. Loading returns whether each was there, with the right size. */
typedef struct {
    char *at;
    size_t size;
} b2c_bytes;
b2c_bytes b2c_to_bytes(b2c_arena *arena, void (*archive)(void *, b2c_archive *), void *object);
int b2c_from_bytes(b2c_bytes bytes, void (*archive)(void *, b2c_archive *), void *object);

uint64_t b2c_hash_bytes(uint64_t hash, const void *bytes, size_t size);

#endif
