#include "ring.h"

#include <assert.h>
#include <stdlib.h>

static size_t slot(const ring_t *ring, size_t index)
{
    return (ring->head + index) % ring->capacity;
}

ring_t *ring_new(size_t capacity)
{
    if (capacity == 0)
        return NULL;
    ring_t *ring = calloc(1, sizeof *ring);
    if (!ring)
        return NULL;
    ring->samples = calloc(capacity, sizeof *ring->samples);
    if (!ring->samples) {
        free(ring);
        return NULL;
    }
    ring->capacity = capacity;
    return ring;
}

void ring_free(ring_t *ring)
{
    if (!ring)
        return;
    free(ring->samples);
    free(ring);
}

size_t ring_count(const ring_t *ring)
{
    return ring->count;
}

bool ring_is_full(const ring_t *ring)
{
    return ring->count == ring->capacity;
}

void ring_push(ring_t *ring, int sample)
{
    ring->samples[slot(ring, ring->count)] = sample;
    if (ring_is_full(ring))
        ring->head = slot(ring, 1);
    else
        ring->count++;
}

bool ring_pop(ring_t *ring, int *out)
{
    if (ring->count == 0)
        return false;
    *out = ring->samples[ring->head];
    ring->head = slot(ring, 1);
    ring->count--;
    return true;
}

int ring_at(const ring_t *ring, size_t index)
{
    assert(index < ring->count);
    return ring->samples[slot(ring, index)];
}
