#include "table_cell.h"

#include "decimal.h"
#include "file_name.h"

#include <string.h>

#define NO_BREAK_SPACE "\xc2\xa0"
#define MINUS_SIGN "\xe2\x88\x92"

static bool is_digit(char c) { return c >= '0' && c <= '9'; }

static bool is_sign(char c) { return c == '-' || c == '+'; }

static bool is_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }

static size_t length_of(nd_field text) { return (size_t)(text.end - text.start); }

static bool take(nd_field *text, const char *prefix) {
    size_t length = strlen(prefix);
    if (length_of(*text) < length || memcmp(text->start, prefix, length) != 0) return false;
    text->start += length;
    return true;
}

static bool take_last(nd_field *text, const char *suffix) {
    size_t length = strlen(suffix);
    if (length_of(*text) < length || memcmp(text->end - length, suffix, length) != 0) return false;
    text->end -= length;
    return true;
}

nd_field nd_cell_trim(nd_field cell) {
    while (take(&cell, " ") || take(&cell, "\t") || take(&cell, NO_BREAK_SPACE)) {
    }
    while (take_last(&cell, " ") || take_last(&cell, "\t") || take_last(&cell, NO_BREAK_SPACE)) {
    }
    return cell;
}

/* A plain space is not among these, as it may as well part two numbers. */
static bool take_group_mark(nd_field *text, nd_decimal_mark mark) {
    return take(text, mark == ND_DECIMAL_POINT ? "," : ".") || take(text, "'") ||
           take(text, NO_BREAK_SPACE) || take(text, "\xe2\x80\xaf") || take(text, "\xe2\x80\x89") ||
           take(text, "\xe2\x80\x99");
}

static size_t copy_digits(nd_field *text, char **out) {
    size_t count = 0;
    for (; text->start < text->end && is_digit(*text->start); count++) *(*out)++ = *text->start++;
    return count;
}

/* Writes the number as C would, and returns its end, or NULL if its marks are out of place. */
static char *respell(nd_field text, nd_decimal_mark mark, char *out) {
    if (take(&text, MINUS_SIGN) || take(&text, "-"))
        *out++ = '-';
    else if (take(&text, "+"))
        *out++ = '+';
    const char *digits = out;
    size_t leading = copy_digits(&text, &out);
    while (take_group_mark(&text, mark))
        if (leading < 1 || leading > 3 || *digits == '0' || copy_digits(&text, &out) != 3)
            return NULL;
    if (mark == ND_DECIMAL_COMMA && take(&text, ",")) {
        *out++ = '.';
        if (copy_digits(&text, &out) == 0) return NULL;
    }
    return mempcpy(out, text.start, length_of(text));
}

static bool read_plain(nd_field text, nd_cell_number *number) {
    if (!nd_decimal_to_f64(text.start, text.end, &number->parts[0])) return false;
    number->is_integer =
        nd_decimal_to_u64(text.start + is_sign(*text.start), text.end, &number->magnitude);
    return true;
}

static bool read_real(nd_field text, nd_decimal_mark mark, nd_cell_number *number) {
    if (mark == ND_DECIMAL_POINT && read_plain(text, number)) return true;
    char plain[ND_DECIMAL_MAX_LENGTH];
    const char *end = length_of(text) <= sizeof plain ? respell(text, mark, plain) : NULL;
    return end && end > plain && read_plain((nd_field){plain, end}, number);
}

/* As Python, NumPy, R and spreadsheets write them: (1+2j), 1+-2j, 2j, 1+2i. */
static bool read_complex(nd_field text, nd_decimal_mark mark, nd_cell_number *number) {
    if (take(&text, "(") && !take_last(&text, ")")) return false;
    text = nd_cell_trim(text);
    if (!take_last(&text, "j") && !take_last(&text, "i")) return false;
    const char *cut = text.end;
    while (cut > text.start && (!is_sign(*cut) || cut[-1] == 'e' || cut[-1] == 'E')) cut--;
    nd_field real = {text.start, cut > text.start && cut[-1] == '+' ? cut - 1 : cut};
    nd_cell_number parts[2] = {0};
    if (cut > text.start && !read_real(real, mark, &parts[0])) return false;
    if (!read_real((nd_field){cut, text.end}, mark, &parts[1])) return false;
    *number = (nd_cell_number){{parts[0].parts[0], parts[1].parts[0]}, .is_complex = true};
    return true;
}

bool nd_cell_read(nd_field cell, nd_decimal_mark mark, nd_cell_number *number) {
    *number = (nd_cell_number){0};
    return read_real(cell, mark, number) || read_complex(cell, mark, number);
}

static bool is_among(nd_field cell, const char *const *words, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (nd_is_word(cell.start, cell.end, words[i])) return true;
    return false;
}

bool nd_cell_is_error_mark(nd_field cell) {
    static const char *const not_available[] = {"n/a", "na", "nv", "n/b", "n/d"};
    if (!take(&cell, "#") || length_of(cell) < 2) return false;
    if (is_among(cell, not_available, ND_COUNT(not_available))) return true;
    for (const char *at = cell.start; at < cell.end; at++)
        if (*at == ' ' || (*at >= 'a' && *at <= 'z')) return false;
    return cell.end[-1] == '!' || cell.end[-1] == '?';
}

static bool looks_like_value(nd_field cell) {
    static const char *const stand_ins[] = {"na", "n/a", "<na>", "null", "none", "missing",
                                            "-",  "--",  "?",    ".",    "true", "false"};
    if (is_among(cell, stand_ins, ND_COUNT(stand_ins)) || nd_cell_is_error_mark(cell)) return true;
    /* A digit before any letter, in ASCII or at full width. */
    for (; cell.start < cell.end && !is_letter(*cell.start); cell.start++) {
        bool is_wide_digit = length_of(cell) >= 3 && memcmp(cell.start, "\xef\xbc", 2) == 0 &&
                             (uint8_t)cell.start[2] >= 0x90 && (uint8_t)cell.start[2] <= 0x99;
        if (is_digit(*cell.start) || is_wide_digit) return true;
        /* Letters of other scripts. The rest of UTF-8's lead bytes begin signs such as the euro. */
        if ((uint8_t)*cell.start > 0xc2 && (uint8_t)*cell.start != 0xe2) return false;
    }
    return false;
}

nd_cell_kind nd_cell_classify(nd_field cell) {
    nd_cell_number number;
    if (cell.start == cell.end) return ND_CELL_EMPTY;
    if (nd_cell_read(cell, ND_DECIMAL_POINT, &number) ||
        nd_cell_read(cell, ND_DECIMAL_COMMA, &number))
        return ND_CELL_NUMBER;
    return looks_like_value(cell) ? ND_CELL_FAULTY : ND_CELL_WORD;
}
