#include "stats.h"

double stats_mean(const ring_t *ring)
{
    size_t count = ring_count(ring);
    if (count == 0)
        return 0;
    long sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += ring_at(ring, i);
    return (double)sum / count;
}

bool stats_range(const ring_t *ring, minmax_t *out)
{
    if (ring_count(ring) == 0)
        return false;
    out->min = out->max = ring_at(ring, 0);
    for (size_t i = 1; i < ring_count(ring); i++) {
        int sample = ring_at(ring, i);
        if (sample < out->min)
            out->min = sample;
        if (sample > out->max)
            out->max = sample;
    }
    return true;
}

size_t stats_count_above(const ring_t *ring, int limit)
{
    size_t above = 0;
    for (size_t i = 0; i < ring_count(ring); i++) {
        if (ring_at(ring, i) > limit)
            above++;
    }
    return above;
}
