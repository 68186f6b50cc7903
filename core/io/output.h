/* A file that takes the place of the old one in a single step, or not at all. Until then it has no
 * name, where the file system allows that. What cannot be replaced, such as a pipe or a device, is
 * written to directly. */
#ifndef ND_IO_OUTPUT_H
#define ND_IO_OUTPUT_H

#include "target.h"

/* Starts zeroed. Whatever happens to it, it ends with nd_output_discard. */
typedef struct nd_output {
    const nd_target *target;
    FILE *stream;
    struct gzFile_s *gzip;
    char *temporary;    /* the file's name while it has a temporary one */
    FILE *old;          /* after nd_output_lock: the file to be replaced, if there is one */
    bool must_be_first; /* nd_output_lock found no file */
} nd_output;

/* For a file whose new content depends on the old; call it before nd_output_open. Waits until no
 * other thread or process that locks is replacing the file, and keeps them out until the discard.
 */
nd_status nd_output_lock(nd_output *output, const nd_target *target);

/* Borrows `target` for the life of the output. */
nd_status nd_output_open(nd_output *output, const nd_target *target);

nd_status nd_output_write(nd_output *output, const void *data, size_t bytes);

/* Returns once the bytes are on the disk. */
nd_status nd_output_finish(nd_output *output);

/* Gives the finished file a temporary name, and frees its descriptor. */
nd_status nd_output_park(nd_output *output);

/* Gives the finished file its name. Returns ND_DECLINED if another saver has made a file that
 * nd_output_lock did not find. */
nd_status nd_output_commit(nd_output *output);

/* Removes whatever was not committed, and leaves the output zeroed. */
void nd_output_discard(nd_output *output);

#endif
