/* Encoding one array as the whole of a file. */
#ifndef ND_IO_WRITER_H
#define ND_IO_WRITER_H

#include "file_name.h"
#include "output.h"

#include <nd/array.h>

/* Fails if the format cannot hold the array's shape. */
nd_status nd_check_encodable(const nd_array *array, nd_file_format format, const char *name);

/* The format is not .npz. One that the name does not give is .npy. */
nd_status nd_encode(const nd_array *array, nd_file_format format, nd_output *output);

#endif
