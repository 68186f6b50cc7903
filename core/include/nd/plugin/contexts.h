/* The contexts role: the policy by which threads share streams and library handles. */
#ifndef ND_PLUGIN_CONTEXTS_H
#define ND_PLUGIN_CONTEXTS_H

#include <nd/plugin/module.h>

struct nd_call;
struct nd_plan;
struct nd_workspace;

/* A stream of a device, with each provider's own state for it, such as a library's handle. The core
 * makes contexts and destroys them at close. One thread uses a context at a time. */
typedef struct nd_context {
    size_t size;
    int device;   /* the device that the stream belongs to */
    void *stream; /* the driver's own stream; NULL on a synchronous device */
    void **slots; /* one for each provider, at nd_services.slot; NULL until it sets it */

    /* Does what run_call does, with no workspace. */
    nd_status (*run_blas)(struct nd_context *context, const struct nd_call *call);

    /* Revision 2. Through these a provider calls any primitive, which goes to the first of the
     * chosen providers that takes it as it is laid out. Both return ND_DECLINED if none does.
     *
     * For a provider's plan. Raises the two sizes in `needs` to those of the call, sets `blocks` if
     * it may wait, and clears `recordable` if it cannot be recorded. So one plan gathers the needs
     * of all the calls that will take turns with one workspace. */
    nd_status (*plan_call)(struct nd_context *context, const struct nd_call *call,
                           struct nd_plan *needs);

    /* For a provider's run. Submits the call to this stream, with a workspace of the sizes in
     * `needs`. A provider that wants more is passed over. Host workspace is in use until the work
     * is done, so wait for the stream before giving it to another call. */
    nd_status (*run_call)(struct nd_context *context, const struct nd_call *call,
                          const struct nd_plan *needs, const struct nd_workspace *workspace);
} nd_context;

/* What the core gives a contexts provider to make contexts with. */
typedef struct nd_context_factory {
    size_t size;
    /* Makes a new context of `device`. It is thread-safe, and may be slow. */
    nd_status (*create)(struct nd_context_factory *factory, int device, nd_context **context);
} nd_context_factory;

/* The functions of a contexts provider. Every slot is thread-safe. */
typedef struct nd_contexts_vtable {
    size_t size;

    /* Gives the caller sole use of a context of `device`, or ND_ERROR_TIMEOUT. `preferred` is the
     * one that this thread had last, or NULL; staying on it saves waits between streams. */
    nd_status (*lease)(void *state, nd_context_factory *factory, int device, nd_context *preferred,
                       nd_context **context);

    /* Ends a lease, maybe on another thread, and maybe after the leasing thread has ended. */
    void (*release)(void *state, nd_context *context);

    /* The device is lost: waiting and later leases return ND_ERROR_DEVICE_LOST. */
    void (*abandon)(void *state);
} nd_contexts_vtable;

#endif
