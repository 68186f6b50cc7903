/* Numbers written in decimal, read the same way in every locale. Each function takes the whole of
 * [text, end) or returns false. */
#ifndef ND_IO_DECIMAL_H
#define ND_IO_DECIMAL_H

#include <stdbool.h>
#include <stdint.h>

enum { ND_DECIMAL_MAX_LENGTH = 4096 };

bool nd_decimal_to_u64(const char *text, const char *end, uint64_t *value);
bool nd_decimal_to_i64(const char *text, const char *end, int64_t *value);

/* These also take a whole number that has a point or an exponent, such as 3.0 or 1.5e3, exactly. */
bool nd_decimal_whole_to_u64(const char *text, const char *end, uint64_t *value);
bool nd_decimal_whole_to_i64(const char *text, const char *end, int64_t *value);

/* Correctly rounded. Takes Fortran's 1.5D+3, inf and nan too, but not hexadecimal. */
bool nd_decimal_to_f64(const char *text, const char *end, double *value);

#endif
