#include <assert.h>

#include "ring.h"

static void test_pops_oldest_first(void)
{
    ring_t *ring = ring_new(2);
    int sample;
    ring_push(ring, 10);
    ring_push(ring, 20);
    assert(ring_pop(ring, &sample) && sample == 10);
    assert(ring_pop(ring, &sample) && sample == 20);
    assert(!ring_pop(ring, &sample));
    ring_free(ring);
}

static void test_overwrites_when_full(void)
{
    ring_t *ring = ring_new(3);
    for (int i = 1; i <= 5; i++)
        ring_push(ring, i);
    assert(ring_is_full(ring));
    assert(ring_at(ring, 0) == 3);
    assert(ring_at(ring, 2) == 5);
    ring_free(ring);
}

int main(void)
{
    test_pops_oldest_first();
    test_overwrites_when_full();
    return 0;
}
