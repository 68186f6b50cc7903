#include "decimal.h"

#include <float.h>
#include <locale.h>
#include <stdlib.h>
#include <string.h>

static bool is_digit(char c) { return c >= '0' && c <= '9'; }

static bool is_exponent_mark(char c) { return c == 'e' || c == 'E' || c == 'd' || c == 'D'; }

/* Returns whether the sign is a minus. */
static bool take_sign(const char **text, const char *end) {
    if (*text == end || (**text != '-' && **text != '+')) return false;
    return *(*text)++ == '-';
}

static bool read_magnitude(const char *text, const char *end, uint64_t *value) {
    uint64_t sum = 0;
    for (const char *at = text; at < end; at++)
        if (!is_digit(*at) || __builtin_mul_overflow(sum, 10, &sum) ||
            __builtin_add_overflow(sum, *at - '0', &sum))
            return false;
    *value = sum;
    return text < end;
}

bool nd_decimal_to_u64(const char *text, const char *end, uint64_t *value) {
    return !take_sign(&text, end) && read_magnitude(text, end, value);
}

bool nd_decimal_to_i64(const char *text, const char *end, int64_t *value) {
    bool negative = take_sign(&text, end);
    uint64_t magnitude;
    return read_magnitude(text, end, &magnitude) &&
           !__builtin_mul_overflow(magnitude, negative ? -1 : 1, value);
}

static bool read_whole_magnitude(const char *text, const char *end, uint64_t *value) {
    if (read_magnitude(text, end, value)) return true;
    const char *mark = text;
    while (mark < end && !is_exponent_mark(*mark)) mark++;
    const char *point = memchr(text, '.', (size_t)(mark - text));
    int64_t places = 0; /* digits yet to come before the point */
    if (mark - text == (point ? 1 : 0)) return false;
    if (mark < end && !nd_decimal_to_i64(mark + 1, end, &places)) return false;
    if (__builtin_add_overflow(places, (point ? point : mark) - text, &places)) return false;
    *value = 0;
    for (const char *at = text; at < mark; at++) {
        if (at == point) continue;
        if (!is_digit(*at) || (places <= 0 && *at != '0')) return false;
        if (places <= 0) continue;
        places--;
        if (__builtin_mul_overflow(*value, 10, value) ||
            __builtin_add_overflow(*value, *at - '0', value))
            return false;
    }
    for (; places > 0 && *value != 0; places--)
        if (__builtin_mul_overflow(*value, 10, value)) return false;
    return true;
}

bool nd_decimal_whole_to_u64(const char *text, const char *end, uint64_t *value) {
    bool negative = take_sign(&text, end);
    return read_whole_magnitude(text, end, value) && (!negative || *value == 0);
}

bool nd_decimal_whole_to_i64(const char *text, const char *end, int64_t *value) {
    bool negative = take_sign(&text, end);
    uint64_t magnitude;
    return read_whole_magnitude(text, end, &magnitude) &&
           !__builtin_mul_overflow(magnitude, negative ? -1 : 1, value);
}

/* Both factors are exact in a 64-bit significand, so the product is rounded once. Rounding it again
 * to a double can go wrong only from a point midway between two doubles, which is declined. */
static bool scale_exactly(uint64_t digits, int64_t exponent, double *value) {
    static const long double powers[] = {1e0L,  1e1L,  1e2L,  1e3L,  1e4L,  1e5L,  1e6L,
                                         1e7L,  1e8L,  1e9L,  1e10L, 1e11L, 1e12L, 1e13L,
                                         1e14L, 1e15L, 1e16L, 1e17L, 1e18L, 1e19L, 1e20L,
                                         1e21L, 1e22L, 1e23L, 1e24L, 1e25L, 1e26L, 1e27L};
    if ((LDBL_MANT_DIG != 64 && LDBL_MANT_DIG != 113) || exponent < -27 || exponent > 27)
        return false;
    long double wide = exponent < 0 ? digits / powers[-exponent] : digits * powers[exponent];
    *value = (double)wide;
    long double reflected = wide + (wide - *value);
    return wide == *value || (double)reflected != reflected;
}

/* Takes nearly all numbers of up to 19 digits, several times faster than strtod. */
static bool read_short_real(const char *at, const char *end, double *value) {
    bool negative = take_sign(&at, end);
    const char *start = at, *point = NULL;
    uint64_t digits = 0;
    for (; at < end && !is_exponent_mark(*at); at++) {
        if (is_digit(*at) && digits < 1000000000000000000U)
            digits = digits * 10 + (uint64_t)(*at - '0');
        else if (*at == '.' && !point)
            point = at;
        else
            return false;
    }
    if (at - start == (point ? 1 : 0)) return false;
    int64_t exponent = 0;
    if (at < end && !nd_decimal_to_i64(at + 1, end, &exponent)) return false;
    if (point && __builtin_sub_overflow(exponent, at - point - 1, &exponent)) return false;
    if (!scale_exactly(digits, exponent, value)) return false;
    if (negative) *value = -*value;
    return true;
}

static bool read_any_real(const char *text, size_t length, double *value) {
    char copy[ND_DECIMAL_MAX_LENGTH + 1];
    if (length == 0 || length > ND_DECIMAL_MAX_LENGTH) return false;
    for (size_t i = 0; i < length; i++) {
        if (text[i] == 'x' || text[i] == 'X' || text[i] <= ' ') return false;
        copy[i] = (char)(is_exponent_mark(text[i]) ? 'e' : text[i]);
    }
    copy[length] = '\0';
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    if (!plain) return false;
    char *stop;
    *value = strtod_l(copy, &stop, plain);
    freelocale(plain);
    return stop == copy + length;
}

bool nd_decimal_to_f64(const char *text, const char *end, double *value) {
    return read_short_real(text, end, value) || read_any_real(text, (size_t)(end - text), value);
}
