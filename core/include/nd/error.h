/* Errors. A function returns nd_status, or a handle that is NULL on failure. A NULL handle given
 * as an argument passes the earlier failure on, so a chain of calls needs one check. The code and
 * message belong to the calling thread and outlast successful calls.
 *
 * The calls need no runtime, are thread-safe and never block. */
#ifndef ND_ERROR_H
#define ND_ERROR_H

#include <nd/api.h>

/* Whether a call succeeded, and if not, the kind of its failure. nd_error_message has the
 * details. */
typedef enum nd_status {
    ND_DECLINED = -1,                    /* a provider passes a call on; programs never see it */
    ND_OK = 0,                           /* the call succeeded */
    ND_ERROR_ARGUMENT = 1,               /* an argument is invalid, or a handle has been used up */
    ND_ERROR_SHAPE = 2,                  /* the shapes do not suit the operation, or each other */
    ND_ERROR_DTYPE = 3,                  /* the operation does not take this dtype or value */
    ND_ERROR_INDEX = 4,                  /* an index or an axis is out of range */
    ND_ERROR_CONFIG = 5,                 /* an option or an INI file is wrong */
    ND_ERROR_MODULE = 6,                 /* a module is missing, is no module, or has another ABI */
    ND_ERROR_NO_DEVICE = 7,              /* no back end in the list can start */
    ND_ERROR_OUT_OF_MEMORY = 8,          /* memory ran out, or would pass its limit */
    ND_ERROR_TIMEOUT = 9,                /* no context came free within `[contexts] timeout` */
    ND_ERROR_BUSY = 10,                  /* the array is inside an open nd_access that conflicts */
    ND_ERROR_DEVICE = 11,                /* a driver or vendor call failed; the runtime goes on */
    ND_ERROR_DEVICE_LOST = 12,           /* nothing more will run on this runtime */
    ND_ERROR_CLOSED = 13,                /* the runtime was closed, or opened before a fork */
    ND_ERROR_IO = 14,                    /* a file cannot be opened, read or written */
    ND_ERROR_FORMAT = 15,                /* a data file is corrupt */
    ND_ERROR_UNSUPPORTED = 16,           /* this build, device or recording cannot do that */
    ND_ERROR_SINGULAR = 17,              /* a matrix has a pivot of exactly 0 */
    ND_ERROR_NOT_POSITIVE_DEFINITE = 18, /* a matrix that must be positive definite is not */
    ND_ERROR_NO_CONVERGENCE = 19,        /* a solver did not converge, or its input is not finite */
    ND_ERROR_NOT_FINITE = 20,            /* `[kernels] check_finite` found a NaN or an infinity */
    ND_ERROR_INTERRUPTED = 21            /* the interrupt callback ended a wait; the work goes on */
} nd_status;

/* Returns the code of this thread's last failure, or ND_OK if it has had none. */
ND_API nd_status nd_error_code(void);

/* Returns the message of this thread's last failure. The text belongs to the thread and changes at
 * the thread's next failure. */
ND_API const char *nd_error_message(void);

/* Returns the flat batch index of the matrix that the last failure names, or -1 if it names
 * none. */
ND_API int64_t nd_error_index(void);

/* Forgets this thread's last failure. A call that succeeds never sets one, so after this, one look
 * at nd_error_code covers any number of calls. */
ND_API void nd_error_clear(void);

/* Makes a failure of your own this thread's last, and returns `code`. `message` is copied, up to
 * 2047 bytes, and may be nd_error_message(). A code that is no failure, or a NULL message, sets and
 * returns ND_ERROR_ARGUMENT instead. */
ND_API nd_status nd_error_set(nd_status code, const char *message);

/* Returns a static name such as "ND_ERROR_SINGULAR". */
ND_API const char *nd_status_name(nd_status status);

#endif
