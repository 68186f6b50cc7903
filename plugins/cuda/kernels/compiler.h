/* From source to an image that the driver can load: from those that the build made, from the disk
 * cache, or else through NVRTC. Needs no GPU. Thread-safe, and compilations run side by side. */
#ifndef ND_CUDA_COMPILER_H
#define ND_CUDA_COMPILER_H

#include "disk_cache.h"

#include <nd/plugin/device.h>
#include <stdatomic.h>

typedef struct nd_compiler {
    const nd_services *services;
    nd_disk_cache disk;
    atomic_llong compiled, loaded_from_disk, prebuilt;
} nd_compiler;

/* One kernel for one architecture. Its keys hold all that the image depends on. */
typedef struct nd_compilation {
    char *disk_key;
    const char *prebuilt_key, *text; /* the end of `disk_key`, and the end of that */
    const nd_source_file *headers, *prebuilt;
    int architecture; /* 90 for sm_90 */
} nd_compilation;

nd_status nd_compilation_init(const nd_services *services, const nd_kernel_source *source,
                              int architecture, nd_compilation *compilation);

/* May be called again. */
void nd_compilation_finish(nd_compilation *compilation);

/* Fails if the toolkit has no NVRTC. */
nd_status nd_compiler_require(const nd_services *services);

nd_status nd_compiler_open(nd_compiler *compiler, const nd_services *services);
void nd_compiler_close(nd_compiler *compiler);

/* After each of these succeeds, the caller frees `image->data`. This one does not load NVRTC, and
 * gives ND_ORIGIN_NONE if it finds nothing. */
nd_kernel_origin nd_compiler_find(nd_compiler *compiler, const nd_compilation *compilation,
                                  nd_blob *image);

/* Compiles, and stores the image on disk. Of the services it uses only `fail`. */
nd_status nd_compiler_compile(nd_compiler *compiler, const nd_compilation *compilation,
                              nd_blob *image);

/* Finds, or else compiles. */
nd_status nd_compiler_make(nd_compiler *compiler, const nd_kernel_source *source, int architecture,
                           nd_blob *image);

/* Loads NVRTC and has it set up its static objects, which it does in its first compilation. */
nd_status nd_compiler_warm_up(const nd_services *services);

#endif
