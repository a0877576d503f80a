/* Sorting. Whole numbers take linear time, by their digits. */
#include <stdlib.h>
#include <string.h>

#include "support/b2c_arena.h"

enum { FEW_ITEMS = 48, SPARSE = 8 };

static void insertion_sort(int *items, int count) {
    for (int k = 1; k < count; k++) {
        const int item = items[k];
        int j = k;
        for (; j > 0 && items[j - 1] > item; j--) items[j] = items[j - 1];
        items[j] = item;
    }
}

/* Items that fill much of their range are marked in a set of bits, which is far smaller than they are. */
static void sort_by_marks(b2c_arena *arena, b2c_ints *items, int low, int high) {
    const int words = (high - low) / 64 + 1;
    uint64_t *marks = B2C_NEW(arena, uint64_t, words);
    for (const int *item = items->at, *end = item + items->count; item != end; item++)
        marks[(*item - low) / 64] |= (uint64_t)1 << (*item - low) % 64;
    int count = 0;
    for (int word = 0; word < words; word++)
        for (int bit = 0; bit < 64 && marks[word] >> bit; bit++)
            if (marks[word] >> bit & 1) items->at[count++] = low + 64 * word + bit;
    items->count = count;
    b2c_release(arena, marks);
}

void b2c_sort_distinct(b2c_arena *arena, b2c_ints *items) {
    const int count = items->count;
    int *const at = items->at, low = count ? *at : 0, high = low, is_sorted = 1;
    for (int k = 1; k < count; k++) {
        is_sorted &= at[k] > at[k - 1];
        low = at[k] < low ? at[k] : low, high = at[k] > high ? at[k] : high;
    }
    if (is_sorted) return;
    if (count <= FEW_ITEMS) {
        insertion_sort(at, count);
    } else if ((high - low) / SPARSE < count) {
        sort_by_marks(arena, items, low, high);
        return;
    } else {
        int *order = b2c_order_by_key(arena, at, count);
        b2c_permute(arena, at, order, count);
        b2c_release(arena, order);
    }
    items->count = 1;
    for (int k = 1; k < count; k++)
        if (at[k] != at[items->count - 1]) at[items->count++] = at[k];
}

/* A digit has about as many values as there are keys, so one pass usually serves. */
int *b2c_order_by_key(b2c_arena *arena, const int *keys, int count) {
    int low = count ? *keys : 0, high = low, bits = 1, *order = NULL;
    for (int k = 0; k < count; k++) low = keys[k] < low ? keys[k] : low, high = keys[k] > high ? keys[k] : high;
    while ((high - low) >> bits && (bits < 8 || count >> bits)) bits++;
    for (int shift = 0; !shift || (shift < 31 && (high - low) >> shift); shift += bits) {
        const int mask = (1 << bits) - 1;
        int *sorted = B2C_NEW(arena, int, count), *next = B2C_NEW(arena, int, mask + 2);
        for (int k = 0; k < count; k++) next[((keys[k] - low) >> shift & mask) + 1]++;
        for (int digit = 0; digit < mask; digit++) next[digit + 1] += next[digit];
        for (int k = 0; k < count; k++) {
            const int place = order ? order[k] : k;
            sorted[next[(keys[place] - low) >> shift & mask]++] = place;
        }
        b2c_release(arena, next), b2c_release(arena, order);
        order = sorted;
    }
    return order;
}

void b2c_permute(b2c_arena *arena, int *items, const int *order, int count) {
    int *old = memcpy(B2C_NEW(arena, int, count), items, (size_t)count * sizeof *items);
    for (int k = 0; k < count; k++) items[k] = old[order[k]];
    b2c_release(arena, old);
}

static int ascending(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

void b2c_sort_numbers(double *numbers, int count) { qsort(numbers, (size_t)count, sizeof *numbers, ascending); }
