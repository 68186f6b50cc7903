/* The Matrix Market reader. */
#include "arrays.h"
#include "decimal.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { WORDS_CHECKED = 64, MAX_EXPANSION = 64 };

/* The reader's own conversion gives the bits that strtod does. */
static void check_number(char *word) {
    double ours;
    if (!nd_decimal_to_f64(word, word + strlen(word), &ours)) return;
    char *fortran_mark = strpbrk(word, "dD"), *end;
    if (fortran_mark) *fortran_mark = 'e';
    double expected = strtod(word, &end);
    property(*end == '\0' && !signbit(ours) == !signbit(expected));
    property(ours == expected || (isnan(ours) && isnan(expected)));
}

static void check_whole_number(const char *word) {
    int64_t whole;
    double real;
    if (!nd_decimal_whole_to_i64(word, word + strlen(word), &whole)) return;
    if (nd_decimal_to_f64(word, word + strlen(word), &real)) property((double)whole == real);
}

static void check_numbers(const uint8_t *data, size_t size) {
    char *text = strndup((const char *)data, size), *rest = text;
    property(text);
    for (int i = 0; i < WORDS_CHECKED && rest; i++) {
        char *word = strsep(&rest, " \t\r\n");
        check_whole_number(word);
        check_number(word);
    }
    free(text);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    check_numbers(data, size);
    reading result = check_reading(data, size, NULL);
    /* A sound file is made dense, up to the memory limit. A corrupt one gets little memory, unless
     * its fault shows only when entries are summed or compared. */
    if (result.status == ND_ERROR_FORMAT && !is_gzip(data, size) &&
        !strstr(nd_error_message(), "overflows 64 bits") &&
        !strstr(nd_error_message(), "disagrees with"))
        property(result.asked <= MAX_EXPANSION * size);
    return 0;
}
