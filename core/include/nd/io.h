/* Arrays in files, and as text.
 *
 * The calls are thread-safe. The caller owns each result. */
#ifndef ND_IO_H
#define ND_IO_H

#include <nd/array.h>

/* Reads a .npy file, a Matrix Market file or a table of numbers (CSV, TSV), plain or in gzip, into
 * a new dense array for device 0. The content tells the format. A .npy file keeps its dtype and
 * order; Matrix Market gives a matrix in F order, and a table one in C order. An array that passes
 * the memory limit is refused before it is allocated. Where no file has the name, "FILE.npz:NAME"
 * is a member of an archive; the name of an only member may be left out. Blocks. */
ND_API nd_array *nd_load(nd_runtime *rt, const char *path);

/* Saves the array, with exact values, in the format that the file's name says: .npz, .mtx, .csv,
 * .tsv, or else .npy. A further .gz compresses it. "FILE.npz:NAME" adds or replaces one member of
 * an archive and keeps the rest, even while others save to that archive. The call blocks.
 *
 * A regular file is replaced in one step, so any failure, a late one of the array included, leaves
 * it as it was. Symbolic links are followed, permissions are kept, and a pipe or device is written
 * to directly. While a temporary file has a name, signals that would end the process are put
 * off. */
ND_API nd_status nd_save(const nd_array *array, const char *path);

/* Saves arrays[i] to paths[i], replacing no file until all have been written. Members of one
 * archive are written together. Two paths to one file or member are refused. Blocks. */
ND_API nd_status nd_save_many(size_t count, nd_array *const *arrays, const char *const *paths);

/* Returns the text that NumPy prints for the array, in any locale, with no final newline. The
 * caller frees it with nd_text_free. The call blocks.
 *
 * An array of more than `threshold` elements shows, and reads, only `edge_items` at each end of
 * each axis. Floats get at most `precision` decimals, up to 17. The plain form takes a precision of
 * 8, a threshold of 1000, 3 edge items and lines of 75 characters. Both refuse to show more than
 * 2^24 elements. */
ND_API char *nd_format(const nd_array *array);
ND_API char *nd_format_ex(const nd_array *array, int precision, int64_t threshold, int edge_items,
                          int line_width);

/* Frees text that nd_format returned. It is safe after nd_close, and does nothing with NULL. */
ND_API void nd_text_free(char *text);

#endif
