/* New arrays that shift or repeat the elements of another, and differences of neighbours. The
 * results are NumPy's. Negative axes count from the end.
 *
 * The calls are thread-safe, and only nd_repeat_ex waits for the device. The caller owns each
 * result. */
#ifndef ND_REARRANGE_H
#define ND_REARRANGE_H

#include <nd/array.h>

/* Moves each element `shift` places on in C order. Those that fall off one end enter at the
 * other. */
ND_API nd_array *nd_roll(const nd_array *array, int64_t shift);

/* Rolls as nd_roll does, by `shifts[i]` places along axis `axes[i]`, for `count` pairs. Shifts
 * along the same axis add up. */
ND_API nd_array *nd_roll_ex(const nd_array *array, int count, const int64_t *shifts,
                            const int *axes);

/* Repeats the whole array `repetitions[i]` times along each of the last `count` axes. An array of
 * lower rank first gains leading axes. */
ND_API nd_array *nd_tile(const nd_array *array, int count, const int64_t *repetitions);

/* Repeats each element `repeats` times along the axis. */
ND_API nd_array *nd_repeat(const nd_array *array, int64_t repeats, int axis);

/* Repeats each element along the axis by its own count, from an integer array that broadcasts to
 * the length of the axis. The counts decide the shape, so this waits for them and cannot be
 * recorded. */
ND_API nd_array *nd_repeat_ex(const nd_array *array, const nd_array *repeats, int axis);

/* Returns each element less the one before it, or for bool whether they differ. The plain form does
 * that once along the last axis, and nd_diff_ex `n` times along `axis`. */
ND_API nd_array *nd_diff(const nd_array *array);
ND_API nd_array *nd_diff_ex(const nd_array *array, int n, int axis);

#endif
