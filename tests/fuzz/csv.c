/* The reader of tables. */
#include "arrays.h"
#include "decimal.h"
#include "table_cell.h"

#include <stdlib.h>
#include <string.h>

enum { CELLS_CHECKED = 32, MAX_EXPANSION = 16 };

/* In memory of its exact size, where a sanitizer sees every overrun. A number as C writes it keeps
 * its value, and one without marks has the same value under both. */
static void check_cell(const char *text, size_t length) {
    char *copy = malloc(length ? length : 1);
    property(copy);
    const nd_field cell = {copy, mempcpy(copy, text, length)};
    nd_cell_number point, comma;
    bool has_point = nd_cell_read(cell, ND_DECIMAL_POINT, &point);
    bool has_comma = nd_cell_read(cell, ND_DECIMAL_COMMA, &comma);
    property((nd_cell_classify(cell) == ND_CELL_NUMBER) == (has_point || has_comma));
    double plain;
    if (nd_decimal_to_f64(cell.start, cell.end, &plain) && plain == plain) {
        property(has_point && point.parts[0] == plain);
        if (!memchr(copy, '.', length)) property(has_comma && comma.parts[0] == plain);
    }
    free(copy);
}

static void check_cells(const char *text, size_t size) {
    size_t start = 0;
    for (size_t at = 0, checked = 0; at <= size && checked < CELLS_CHECKED; at++) {
        if (at < size && !strchr(";\t\r\n", text[at])) continue;
        check_cell(text + start, at - start);
        start = at + 1;
        checked++;
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    check_cells((const char *)data, size);
    reading result = check_reading(data, size, NULL);
    /* Other formats make claims of their own. A table is refused before it gets any memory. */
    if (is_gzip(data, size) || memchr(data, '%', size) || memchr(data, 0x93, size)) return 0;
    property(result.asked <= (result.status == ND_ERROR_FORMAT ? 0 : MAX_EXPANSION * size));
    return 0;
}
