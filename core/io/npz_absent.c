/* Stands for the files that use libzip in a build without it. */
#include "npz.h"

static nd_status refuse(const char *path) {
    return nd_fail_at(
        ND_ERROR_UNSUPPORTED, path, 0,
        "this ndrt was built without libzip, and so cannot read or write .npz archives");
}

nd_status nd_decode_npz(int descriptor, const char *path, const char *member, const nd_sink *sink) {
    (void)descriptor;
    (void)member;
    (void)sink;
    return refuse(path);
}

void nd_npz_forget(void) {}

nd_status nd_encode_npz(const nd_npz_member *members, size_t count, nd_output *output) {
    (void)members;
    (void)count;
    return refuse(output->target->name);
}
