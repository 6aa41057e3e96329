#ifndef REPORT_H
#define REPORT_H

#include "ring.h"

/* These write at most size bytes to buf, and return what snprintf does. */

/* One temperature, given in tenths of a degree: "21.5C". */
int report_temperature(double tenths, char *buf, size_t size);

/* "min 20.0C, mean 21.5C, max 23.0C", or "no data". */
int report_summary(const ring_t *ring, char *buf, size_t size);

#endif
