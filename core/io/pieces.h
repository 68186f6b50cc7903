/* An array's elements, read a piece at a time, so that one of any size and layout is saved in
 * bounded memory and no other thread finds it busy. */
#ifndef ND_IO_PIECES_H
#define ND_IO_PIECES_H

#include "reader.h"

/* Whatever happens to it once it is opened, it ends with nd_pieces_close. */
typedef struct nd_pieces {
    void *data;
    size_t count; /* elements in `data`; 0 at the end */

    nd_array *array; /* to be read in C order */
    nd_dtype dtype;
    int64_t done, capacity;
} nd_pieces;

nd_status nd_pieces_open(nd_pieces *pieces, const nd_array *array, nd_dtype dtype, nd_order order);
nd_status nd_pieces_next(nd_pieces *pieces);
void nd_pieces_close(nd_pieces *pieces);

/* How a .npy file holds the array. */
nd_file_layout nd_npy_layout_of(const nd_array *array);

#endif
