#include <assert.h>
#include <string.h>

#include "report.h"
#include "stats.h"

static void test_stats(void)
{
    ring_t *ring = ring_new(4);
    minmax_t range;
    ring_push(ring, -20);
    ring_push(ring, -5);
    assert(stats_mean(ring) == -12.5);
    assert(stats_range(ring, &range));
    assert(range.min == -20 && range.max == -5);
    assert(stats_count_above(ring, -20) == 1);
    ring_free(ring);
}

static void test_summary(void)
{
    ring_t *ring = ring_new(4);
    char line[64];
    report_summary(ring, line, sizeof line);
    assert(strcmp(line, "no data") == 0);
    ring_push(ring, 230);
    ring_push(ring, 200);
    report_summary(ring, line, sizeof line);
    assert(strcmp(line, "min 20.0C, mean 21.5C, max 23.0C") == 0);
    ring_free(ring);
}

int main(void)
{
    test_stats();
    test_summary();
    return 0;
}
