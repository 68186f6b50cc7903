/* What the name of a file says about its format. Letter case makes no difference. */
#ifndef ND_IO_FILE_NAME_H
#define ND_IO_FILE_NAME_H

#include <stdbool.h>

typedef enum nd_file_format {
    ND_FILE_UNNAMED,
    ND_FILE_NPY,
    ND_FILE_NPZ,
    ND_FILE_MTX,
    ND_FILE_CSV,
    ND_FILE_TSV
} nd_file_format;

typedef struct nd_file_type {
    nd_file_format format;
    bool is_gzip;
} nd_file_type;

nd_file_type nd_file_type_of(const char *name);

/* Whether [text, end) is `word`, which is in lower case. Not strncasecmp, which in a Turkish locale
 * does not take I for i. */
bool nd_is_word(const char *text, const char *end, const char *word);

#endif
