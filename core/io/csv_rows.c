/* libcsv counts no lines and knows no comments, so it is given one line at a time. */
#include "csv_rows.h"

#include "optional_library.h"
#include "table_cell.h"

#include <csv.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#define CSV_FUNCTIONS(X) X(error) X(free) X(init) X(parse) X(set_blk_size) X(set_delim) X(set_opts)
#define CSV_MEMBER(name) __typeof__(csv_##name) *(name);
#define CSV_IMPORT(name) {"csv_" #name, &csv.name},

static struct { CSV_FUNCTIONS(CSV_MEMBER) } csv;
static bool has_csv;

static void load_csv(void) {
    static const nd_import imports[] = {CSV_FUNCTIONS(CSV_IMPORT)};
    has_csv = nd_import_from("libcsv.so.3", imports, ND_COUNT(imports));
}

nd_status nd_csv_require(const char *name) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load_csv);
    if (has_csv) return ND_OK;
    return nd_fail_at(ND_ERROR_UNSUPPORTED, name, 0,
                      "not a .npy or Matrix Market file, and a table needs libcsv.so.3, which "
                      "does not load");
}

typedef struct splitter {
    const nd_csv_text *source;
    struct csv_parser parser;
    nd_csv_row row;
    bool is_open; /* the row goes on in the next line, inside quotes */
    nd_status status;
    char *text;
    size_t *ends;
    size_t text_capacity, ends_capacity;
} splitter;

static nd_status add_cell(splitter *self, nd_field cell) {
    nd_csv_row *row = &self->row;
    if (row->count == ND_CSV_MAX_COLUMNS)
        return nd_fail_at(ND_ERROR_FORMAT, self->source->name, row->line,
                          "the row has more than %d cells", ND_CSV_MAX_COLUMNS);
    size_t start = row->count ? self->ends[row->count - 1] : 0;
    size_t length = (size_t)(cell.end - cell.start);
    if (!nd_grow(&self->text, &self->text_capacity, start + length + 1, 1) ||
        !nd_grow(&self->ends, &self->ends_capacity, row->count + 1, sizeof *self->ends))
        return nd_fail_no_memory();
    memcpy(self->text + start, cell.start, length);
    self->ends[row->count++] = start + length;
    if (length > 0 && row->extent == 0) row->first = row->count - 1;
    if (length > 0) row->extent = row->count;
    return ND_OK;
}

/* `data` is NULL for an empty cell without quotes. */
static void take_cell(void *data, size_t length, void *user) {
    splitter *self = user;
    if (self->status != ND_OK || (!data && self->source->delimiter == ' ')) return;
    const char *text = data ? data : "";
    self->row.is_empty_cell = self->row.count == 0 && data && length == 0;
    self->status = add_cell(self, nd_cell_trim((nd_field){text, text + length}));
}

static void end_row(int terminator, void *user) {
    (void)terminator;
    ((splitter *)user)->is_open = false;
}

static nd_status refuse_quote(const splitter *self) {
    return nd_fail_at(ND_ERROR_FORMAT, self->source->name, self->row.line,
                      "column %zu: the closing quote is missing", self->row.count + 1);
}

/* A stray quote is harmless within its line, but past that it could swallow rows of numbers. */
static nd_status split_line(splitter *self, nd_field line) {
    struct csv_parser *parser = &self->parser;
    size_t length = (size_t)(line.end - line.start);
    csv.set_opts(parser, CSV_EMPTY_IS_NULL | CSV_REPALL_NL | (self->is_open ? CSV_STRICT : 0));
    self->is_open = true;
    if (csv.parse(parser, line.start, length, take_cell, end_row, self) == length &&
        csv.parse(parser, "\n", 1, take_cell, end_row, self) == 1)
        return self->status;
    return csv.error(parser) == CSV_EPARSE ? refuse_quote(self) : nd_fail_no_memory();
}

static bool is_comment(const nd_csv_text *source, nd_field line, int64_t number) {
    char delimiter = source->delimiter;
    if (line.start < line.end && *line.start == delimiter && delimiter != ' ') return false;
    line = nd_cell_trim(line);
    if (line.end - line.start >= 3 && memcmp(line.start, "```", 3) == 0) return true;
    if (line.start == line.end || *line.start != '#') return false;
    const char *stop = memchr(line.start, delimiter, (size_t)(line.end - line.start));
    if (stop && source->labels_from > 0 && number > source->labels_from) return false;
    nd_field cell = {line.start, stop ? stop : line.end};
    /* Marks alone are a rule drawn across the page, or a number too wide for its column. */
    if (cell.end - cell.start > 2 && cell.end[-1] == '#')
        return !stop || delimiter == ' ' || cell.start[1] != '#';
    return !nd_cell_is_error_mark(cell);
}

static nd_field take_line(const char **at, const char *end) {
    nd_field line = {*at, *at};
    while (line.end < end && *line.end != '\n' && *line.end != '\r') line.end++;
    *at = line.end;
    if (*at < end && **at == '\r') ++*at;
    if (*at < end && **at == '\n') ++*at;
    return line;
}

static nd_status walk(splitter *self, nd_csv_visitor visit, void *user) {
    const nd_csv_text *source = self->source;
    const char *at = source->start;
    for (int64_t number = 1; at < source->end; number++) {
        nd_field line = take_line(&at, source->end);
        if (!self->is_open) {
            if (is_comment(source, line, number)) continue;
            self->row = (nd_csv_row){.line = number};
        }
        ND_TRY(split_line(self, line));
        if (self->is_open) continue;
        self->row.text = self->text ? self->text : "";
        self->row.ends = self->ends;
        ND_TRY(visit(user, &self->row));
    }
    return self->is_open ? refuse_quote(self) : ND_OK;
}

nd_status nd_csv_walk(const nd_csv_text *text, nd_csv_visitor visit, void *user) {
    enum { CELL_GROWTH = 1 << 16 };
    ND_TRY(nd_csv_require(text->name));
    splitter self = {.source = text};
    if (csv.init(&self.parser, 0) != 0) return nd_fail_no_memory();
    csv.set_delim(&self.parser, (unsigned char)text->delimiter);
    csv.set_blk_size(&self.parser, CELL_GROWTH);
    nd_status status = walk(&self, visit, user);
    csv.free(&self.parser);
    free(self.text);
    free(self.ends);
    return status == ND_DECLINED ? ND_OK : status;
}
