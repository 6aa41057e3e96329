#ifndef RING_H
#define RING_H

#include <stdbool.h>
#include <stddef.h>

/* A fixed number of samples. When it is full, a new one replaces the oldest. */
typedef struct {
    int *samples;
    size_t capacity;
    size_t head; /* where the oldest sample is */
    size_t count;
} ring_t;

/* Returns NULL if capacity is 0 or memory runs out. */
ring_t *ring_new(size_t capacity);
void ring_free(ring_t *ring);

size_t ring_count(const ring_t *ring);
bool ring_is_full(const ring_t *ring);

void ring_push(ring_t *ring, int sample);

/* Removes the oldest sample into *out. Returns false if there is none. */
bool ring_pop(ring_t *ring, int *out);

/* The sample at index, where 0 is the oldest. The index must be below the count. */
int ring_at(const ring_t *ring, size_t index);

#endif
