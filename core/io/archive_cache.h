/* Directories of archives that were read lately, so that loading each of n members costs n and not
 * n squared. A kept directory holds no descriptor. The calls are thread-safe. */
#ifndef ND_IO_ARCHIVE_CACHE_H
#define ND_IO_ARCHIVE_CACHE_H

#include "archive.h"

#include <sys/stat.h>

typedef struct nd_archive_loan {
    nd_archive *archive; /* the borrower's alone */
    struct stat file;
    bool may_keep;
} nd_archive_loan;

nd_status nd_archive_borrow(int descriptor, const char *path, nd_archive_loan *loan);
void nd_archive_give_back(const nd_archive_loan *loan);

#endif
