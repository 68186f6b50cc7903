/* Decoding data files. The decoders know neither where bytes come from nor about the runtime: any
 * stdio stream will do (a file, fmemopen, fopencookie), and the caller supplies the memory. */
#ifndef ND_IO_READER_H
#define ND_IO_READER_H

#include "fail.h"

#include <nd/array.h>
#include <stdio.h>

#define ND_BYTE_ORDER_MARK "\xef\xbb\xbf"

typedef struct nd_input {
    FILE *stream;     /* at its first byte */
    const char *name; /* for messages */
    int64_t size;     /* -1 for a stream that cannot seek, such as a pipe */
    bool is_inflated; /* it comes out of a gzip file */
} nd_input;

typedef struct nd_file_layout {
    nd_dtype dtype;
    nd_order order;
    int rank;
    int64_t shape[ND_MAX_RANK];
} nd_file_layout;

/* Called at most once, when the input is known to be long enough. The memory is the caller's, and
 * holds nothing of use if decoding then fails. */
typedef struct nd_sink {
    nd_status (*reserve)(void *user, const nd_file_layout *layout, size_t bytes, void **data);
    void *user;
    uint64_t limit; /* the most bytes of text that a decoder may hold */
} nd_sink;

/* Tells the format from the content. Text is not taken for a table if the name says otherwise. */
nd_status nd_decode(const nd_input *input, const nd_sink *sink);

nd_status nd_decode_npy(const nd_input *input, const nd_sink *sink);
nd_status nd_decode_matrix_market(const nd_input *input, const nd_sink *sink);
nd_status nd_decode_table(const nd_input *input, const nd_sink *sink);
nd_status nd_decode_gzip(const nd_input *input, const nd_sink *sink);

/* Whether [text, end) is the word that a Matrix Market file begins with. */
bool nd_is_matrix_market_tag(const char *text, const char *end);

/* Makes room for `needed` items in a list from malloc, given its address. */
bool nd_grow(void *list, size_t *capacity, size_t needed, size_t item_bytes);

/* Fails for a shape that no array may have, even an empty one. */
nd_status nd_file_layout_bytes(const nd_input *input, const nd_file_layout *layout, size_t *bytes);

/* Sets the error to "name: text", or "name:line: text" for a line above 0. */
void nd_set_file_error(nd_status status, const char *name, int64_t line, const char *format, ...)
    __attribute__((format(printf, 4, 5)));
#define nd_fail_at(status, name, line, ...)                                                        \
    (nd_set_file_error((status), (name), (line), __VA_ARGS__), (status))

/* Sets the error to "name: cannot <action>: <errno's text>". */
#define nd_fail_errno(name, action) nd_fail_at(ND_ERROR_IO, (name), 0, "cannot %s: %m", (action))

/* Bytes from a file made fit for a message: shortened, with unprintable ones escaped. */
typedef struct nd_quoted {
    char text[200];
} nd_quoted;
nd_quoted nd_quote_bytes(const char *bytes, size_t length);

#endif
