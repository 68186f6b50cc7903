#include "fields.h"

#include <string.h>

static bool is_blank(char c) { return c == ' ' || c == '\t' || c == '\f' || c == '\v'; }

static bool is_line_end(char c) { return c == '\n' || c == '\r'; }

static bool at_end(const nd_fields *text) { return text->at == text->end && text->exhausted; }

/* Afterwards the buffer holds more than a longest line, or all that is left. */
static nd_status fill(nd_fields *text) {
    size_t kept = (size_t)(text->end - text->at);
    if (kept > ND_FIELDS_MAX_LINE || text->exhausted) return ND_OK;
    memmove(text->buffer, text->at, kept);
    size_t wanted = ND_FIELDS_BUFFER - kept;
    size_t got = fread(text->buffer + kept, 1, wanted, text->input->stream);
    text->at = text->buffer;
    text->end = text->buffer + kept + got;
    stpcpy(text->end, "\n");
    text->end_offset += (int64_t)got;
    text->exhausted = got < wanted;
    return ferror(text->input->stream) ? nd_fail_errno(text->input->name, "read") : ND_OK;
}

static nd_status skip_blanks(nd_fields *text) {
    do {
        while (is_blank(*text->at)) text->at++;
        ND_TRY(fill(text));
    } while (is_blank(*text->at));
    return ND_OK;
}

static nd_status finish_line(nd_fields *text) {
    do {
        while (!is_line_end(*text->at)) text->at += 1 + strcspn(text->at + 1, "\r\n");
        ND_TRY(fill(text));
    } while (!is_line_end(*text->at));
    if (at_end(text)) return ND_OK;
    text->at += text->at + 1 < text->end && text->at[0] == '\r' && text->at[1] == '\n' ? 2 : 1;
    if (!at_end(text)) text->line++;
    return ND_OK;
}

/* Goes to the first field of a later line, or to the end. */
static nd_status advance(nd_fields *text, char comment) {
    do {
        ND_TRY(finish_line(text));
        ND_TRY(skip_blanks(text));
    } while ((is_line_end(*text->at) || *text->at == comment) && !at_end(text));
    return ND_OK;
}

static nd_status split(nd_fields *text, char comment) {
    const char *at = text->at;
    int count = 0;
    for (; !is_line_end(*at) && *at != comment; count++) {
        const char *start = at;
        while (*at > '%' || !(is_blank(*at) || is_line_end(*at) || *at == comment)) at++;
        if (count < ND_FIELDS_KEPT) text->field[count] = (nd_field){start, at};
        while (is_blank(*at)) at++;
    }
    text->count = count;
    bool too_long = at - text->at > ND_FIELDS_MAX_LINE;
    text->at = at;
    if (!too_long) return ND_OK;
    return nd_fail_at(ND_ERROR_FORMAT, text->input->name, text->line,
                      "the line is longer than %d bytes", ND_FIELDS_MAX_LINE);
}

static nd_status restart(nd_fields *text, int64_t offset, int64_t line) {
    text->at = text->end = text->buffer;
    text->end_offset = offset;
    text->exhausted = false;
    text->line = line;
    return fill(text);
}

nd_status nd_fields_start(nd_fields *text, const nd_input *input) {
    const char no_comment = '\n';
    text->input = input;
    text->count = 0;
    ND_TRY(restart(text, 0, 1));
    if (strncmp(text->at, ND_BYTE_ORDER_MARK, 3) == 0) text->at += 3;
    ND_TRY(skip_blanks(text));
    if (is_line_end(*text->at)) ND_TRY(advance(text, no_comment));
    return split(text, no_comment);
}

nd_status nd_fields_next(nd_fields *text) {
    ND_TRY(advance(text, '%'));
    return split(text, '%');
}

nd_status nd_fields_count_rest(nd_fields *text, int64_t *count) {
    for (*count = 0;; ++*count) {
        ND_TRY(advance(text, '%'));
        if (at_end(text)) return ND_OK;
    }
}

nd_status nd_fields_seek(nd_fields *text, nd_fields_place place) {
    if (fseeko(text->input->stream, place.offset, SEEK_SET) != 0)
        return nd_fail_errno(text->input->name, "seek");
    return restart(text, place.offset, place.line);
}
