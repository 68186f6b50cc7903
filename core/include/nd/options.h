/* Option tables. The core, each module and any program that uses ndrt declare their INI keys as
 * rows of a table. Parsing, range checks, help and the reference file all come from the row. A
 * program gives its own tables in nd_open_options. */
#ifndef ND_OPTIONS_H
#define ND_OPTIONS_H

#include <nd/api.h>

/* How the text of an option is read. */
typedef enum nd_option_type {
    ND_OPTION_BOOL = 1,     /* true or false */
    ND_OPTION_INTEGER = 2,  /* a whole number */
    ND_OPTION_SIZE = 3,     /* bytes: 4096, 512M, 1.5 GiB; always powers of 1024 */
    ND_OPTION_SHARE = 4,    /* a size, or a percentage of a total that the reader knows */
    ND_OPTION_DURATION = 5, /* nanoseconds: 250ms, 30s, 2min; a bare number is seconds */
    ND_OPTION_CHOICE = 6,   /* one of `choices` */
    ND_OPTION_TEXT = 7,     /* any text, such as a path */
    ND_OPTION_LIST = 8      /* names, separated by commas */
} nd_option_type;

/* The declaration of one option. */
typedef struct nd_option {
    const char *section;       /* its INI section, without the brackets */
    const char *name;          /* its key in that section */
    nd_option_type type;       /* how its text is read */
    const char *default_value; /* as it would be typed */
    const char *help;          /* what it does, for `ndprobe` to show */
    int64_t min, max;          /* the range of a number; both 0 allows any that is not negative */
    const char *choices;       /* "first, second" for ND_OPTION_CHOICE */
} nd_option;

/* A list of options. A table and its strings must outlive every configuration that was given it. */
typedef struct nd_option_table {
    size_t size;           /* sizeof(nd_option_table) */
    size_t row_size;       /* sizeof(nd_option) */
    size_t count;          /* the number of rows */
    const nd_option *rows; /* a declaration for each option */
} nd_option_table;

/* The value of an option, and where it came from. The pointers last as long as the
 * configuration. */
typedef struct nd_option_value {
    size_t size;              /* set by the caller to sizeof(nd_option_value) */
    int64_t integer;          /* a bool, integer, size, duration, or the index of a choice */
    double fraction;          /* 0.85 for a share of 85%; negative when the share is a size */
    const char *text;         /* the value as text */
    const char *const *items; /* the names in a list */
    size_t item_count;        /* how many names there are */
    const char *origin;       /* "default", "FILE:LINE", "environment ND_...", or "override" */
} nd_option_value;

#endif
