/* New arrays that shift or repeat the elements of another, and differences of neighbours. The
 * results are NumPy's. Negative axes count from the end.
 *
 * The calls are thread-safe, and only nd_repeat_ex waits for the device. The caller owns each
 * result. */
#ifndef ND_REARRANGE_H
#define ND_REARRANGE_H

#include <nd/array.h>

/* Moves each element `shift` places on, and those that fall off one end enter at the other. The
 * plain form goes through the elements in C order. Shifts along the same axis add up. */
ND_API nd_array *nd_roll(const nd_array *array, int64_t shift);
ND_API nd_array *nd_roll_ex(const nd_array *array, int count, const int64_t *shifts,
                            const int *axes);

/* The whole array `repetitions[i]` times along each of the last `count` axes. An array of lower
 * rank first gains leading axes. */
ND_API nd_array *nd_tile(const nd_array *array, int count, const int64_t *repetitions);

/* Each element `repeats` times along the axis. */
ND_API nd_array *nd_repeat(const nd_array *array, int64_t repeats, int axis);

/* The same, by integers that broadcast to the length of the axis. They decide the shape, so this
 * waits for them and cannot be recorded. */
ND_API nd_array *nd_repeat_ex(const nd_array *array, const nd_array *repeats, int axis);

/* Each element less the one before it, or for bool whether they differ. The plain form does that
 * once along the last axis, and the other `n` times. */
ND_API nd_array *nd_diff(const nd_array *array);
ND_API nd_array *nd_diff_ex(const nd_array *array, int n, int axis);

#endif
