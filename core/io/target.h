/* The file that a path given to nd_save leads to. */
#ifndef ND_IO_TARGET_H
#define ND_IO_TARGET_H

#include "file_name.h"
#include "reader.h"

#include <limits.h>
#include <sys/types.h>

/* Starts zeroed. Whatever happens to it, it ends with nd_target_free. */
typedef struct nd_target {
    const char *given;  /* borrowed */
    char *name;         /* `given` without the member */
    const char *member; /* within `given`, or NULL */
    nd_file_type type;
    char *path;     /* `name` with symbolic links followed; NULL for what cannot be replaced */
    bool is_stream; /* a pipe or a device, which may be named more than once */
    bool is_hidden; /* a .npy file has the very name ARCHIVE:MEMBER, and is to be removed */
    dev_t device;   /* of the folder, or of the file itself if it has no path */
    ino_t inode;
} nd_target;

nd_status nd_target_resolve(nd_target *target, const char *given);
void nd_target_free(nd_target *target);

/* An order that all processes agree on, in which two spellings of one file are equal. */
int nd_target_compare(const nd_target *a, const nd_target *b);

/* Makes `path` name `other`, which if relative is taken from the folder that holds `path`. Sets
 * errno on failure. */
bool nd_path_move_to_sibling(char path[PATH_MAX], const char *other);

#endif
