/* Lets a product read a pending conjugate from the array that it is to be made of. */
#ifndef ND_QUEUE_CONJUGATES_H
#define ND_QUEUE_CONJUGATES_H

#include "handle.h"

/* If the array is a conjugate that has not been computed, returns a read-only handle, which the
 * caller releases, on the elements that it conjugates. Otherwise it returns NULL. */
nd_array *nd_queue_unconjugated(const nd_array *array);

/* Whether that conjugate is still pending. A write to what it is made of would have computed it
 * first, so work that has been submitted with the handle has then read the right elements. */
bool nd_queue_is_pending_conjugate(const nd_array *array);

#endif
