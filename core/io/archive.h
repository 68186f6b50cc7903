/* A zip file's directory, through libzip. One thread at a time may use an archive. */
#ifndef ND_IO_ARCHIVE_H
#define ND_IO_ARCHIVE_H

#include "output.h"

#include <zip.h>

/* libzip is opened at first use. Linked, it would bring OpenSSL into every host, and through
 * LD_PRELOAD into programs that have their own. */
/* clang-format off */
#define ND_ZIP_FUNCTIONS(X) \
    X(close) X(discard) X(error_code_zip) X(error_fini) X(error_init) X(error_set) \
    X(error_strerror) X(error_to_data) X(fclose) X(file_add) X(file_get_error) X(file_replace) \
    X(fopen_index) X(fread) X(get_error) X(get_name) X(get_num_entries) X(open_from_source) \
    X(set_file_compression) X(source_free) X(source_function_create) \
    X(source_seek_compute_offset) X(stat_index) X(stat_init)
/* clang-format on */
#define ND_ZIP_MEMBER(name) __typeof__(zip_##name) *(name);

/* Filled once an archive has been opened. */
extern struct nd_zip { ND_ZIP_FUNCTIONS(ND_ZIP_MEMBER) } nd_zip;

typedef struct nd_archive_entry {
    const char *name;
    zip_int64_t index;
} nd_archive_entry;

typedef struct nd_archive {
    zip_t *zip;
    int descriptor; /* borrowed; between uses it may be changed for another of the same file */
    uint64_t size, offset;
    nd_output *output;
    nd_status failure; /* behind an error that a callback gave libzip; its message is set */
    zip_error_t error;
    nd_archive_entry *sorted; /* the entries that the file had, by name */
    size_t count;
} nd_archive;

/* With a size of 0, the archive is new. With an output, zip_close writes the archive there. */
nd_status nd_archive_open(int descriptor, uint64_t size, nd_output *output, const char *path,
                          nd_archive **archive);

/* Does nothing with NULL. */
void nd_archive_free(nd_archive *archive);

/* The index of a member, or -1. As in NumPy, the exact name comes before the one with ".npy", and
 * the last entry of a name before the others. */
zip_int64_t nd_archive_find(const nd_archive *archive, const char *member);

/* The length of an entry's name without its ".npy". */
size_t nd_archive_key_length(const char *name);

typedef struct nd_member_list {
    char text[480];
} nd_member_list;
nd_member_list nd_archive_list(const nd_archive *archive);

nd_status nd_archive_refuse(const char *name, const char *action, zip_error_t *error);

/* For a source's callback: keeps `status` for the caller of libzip, and returns 0 or -1. */
zip_int64_t nd_archive_answer(nd_archive *archive, nd_status status);

/* Answers ZIP_SOURCE_STAT. */
zip_int64_t nd_archive_report_size(void *data, uint64_t size);

#endif
