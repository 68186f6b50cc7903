/* An array's elements, read a chunk at a time, so that one of any size and layout is saved in
 * bounded memory and no other thread finds it busy. */
#ifndef ND_IO_CHUNKS_H
#define ND_IO_CHUNKS_H

#include "reader.h"

/* Whatever happens to it once it is opened, it ends with nd_chunks_close. */
typedef struct nd_chunks {
    void *data;
    size_t count; /* elements in `data`; 0 at the end */

    nd_array *array; /* to be read in C order */
    nd_dtype dtype;
    int64_t done, capacity;
} nd_chunks;

nd_status nd_chunks_open(nd_chunks *chunks, const nd_array *array, nd_dtype dtype, nd_order order);
nd_status nd_chunks_next(nd_chunks *chunks);
void nd_chunks_close(nd_chunks *chunks);

/* How a .npy file holds the array. */
nd_file_layout nd_npy_layout_of(const nd_array *array);

#endif
