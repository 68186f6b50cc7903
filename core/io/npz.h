/* .npz archives, which are zip files of .npy members. In a build without libzip, reading and
 * writing fail and say so. */
#ifndef ND_IO_NPZ_H
#define ND_IO_NPZ_H

#include "output.h"

#include <string.h>
#include <unistd.h>

static inline bool nd_is_archive(int descriptor) {
    char magic[4];
    return pread(descriptor, magic, sizeof magic, 0) == sizeof magic &&
           (memcmp(magic, "PK\3\4", 4) == 0 || memcmp(magic, "PK\5\6", 4) == 0);
}

/* Decodes a member, whose ".npy" may be left out. NULL stands for the only one. With an unknown
 * name, the error lists the members. */
nd_status nd_decode_npz(int descriptor, const char *path, const char *member, const nd_sink *sink);

/* Frees the directories that are kept of archives read lately. */
void nd_npz_forget(void);

typedef struct nd_npz_member {
    const nd_array *array;
    const char *name; /* NULL for "arr_0", in an archive that may then hold no other members */
} nd_npz_member;

/* Writes these members, and the others of the file that the output has locked. */
nd_status nd_encode_npz(const nd_npz_member *members, size_t count, nd_output *output);

#endif
