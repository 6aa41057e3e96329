#include "report.h"

#include <stdio.h>

#include "stats.h"

int report_temperature(double tenths, char *buf, size_t size)
{
    return snprintf(buf, size, "%.1fC", tenths / 10);
}

int report_summary(const ring_t *ring, char *buf, size_t size)
{
    minmax_t range;
    if (!stats_range(ring, &range))
        return snprintf(buf, size, "no data");

    char min[16], mean[16], max[16];
    report_temperature(range.min, min, sizeof min);
    report_temperature(stats_mean(ring), mean, sizeof mean);
    report_temperature(range.max, max, sizeof max);
    return snprintf(buf, size, "min %s, mean %s, max %s", min, mean, max);
}
