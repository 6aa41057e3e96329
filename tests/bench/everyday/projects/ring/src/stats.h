#ifndef STATS_H
#define STATS_H

#include "ring.h"

typedef struct {
    int min;
    int max;
} minmax_t;

/* The mean of the samples, or 0 if there are none. */
double stats_mean(const ring_t *ring);

/* Stores the lowest and highest sample in *out. Returns false if there are none. */
bool stats_range(const ring_t *ring, minmax_t *out);

/* How many samples are strictly above limit. */
size_t stats_count_above(const ring_t *ring, int limit);

#endif
