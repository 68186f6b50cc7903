#include "loading.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

nd_host_function nd_find_function(void *handle, const char *name) {
    void *function = dlsym(handle, name);
    if (function) return (nd_host_function)function;
    char prefixed[64];
    int length = snprintf(prefixed, sizeof prefixed, "scipy_%s", name);
    return (size_t)length < sizeof prefixed ? (nd_host_function)dlsym(handle, prefixed) : NULL;
}

/* None is ever freed, as another thread's getenv may still be reading it. */
typedef struct environment {
    struct environment *older;
    char **original;
    size_t added;
    char *entries[];
} environment;

static environment *newest;

static size_t count_entries(char *const *entries) {
    size_t count = 0;
    while (entries && entries[count]) count++;
    return count;
}

bool nd_environment_push(const char *const *settings, size_t count) {
    size_t kept = count_entries(environ);
    environment *made = calloc(1, sizeof *made + (count + kept + 1) * sizeof(char *));
    if (!made) return false;
    *made = (environment){newest, environ, count};
    memcpy(made->entries, settings, count * sizeof(char *));
    if (kept > 0) memcpy(made->entries + count, environ, kept * sizeof(char *));
    newest = made;
    __atomic_store_n(&environ, made->entries, __ATOMIC_RELEASE);
    return true;
}

void nd_environment_pop(void) {
    if (environ == newest->entries) {
        environ = newest->original;
        return;
    }
    /* A constructor has called setenv, which copies the list and may free the original. */
    size_t count = count_entries(environ);
    if (count >= newest->added)
        memmove(environ, environ + newest->added, (count - newest->added + 1) * sizeof(char *));
}

/* Only glibc's loader honours DT_SYMBOLIC. */
#ifdef __GLIBC__

/* The copy gives up its name, so that the loader never hands it to anybody else. The entry becomes
 * the one that binds a library to its own symbols before those of the process. */
static bool make_self_contained(int file, size_t bytes) {
    char *image = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    if (image == MAP_FAILED) return false;
    const ElfW(Ehdr) *header = (const ElfW(Ehdr) *)image;
    const ElfW(Phdr) *segments = (const ElfW(Phdr) *)(image + header->e_phoff);
    bool done = false;
    for (int i = 0; i < header->e_phnum; i++) {
        if (segments[i].p_type != PT_DYNAMIC) continue;
        for (ElfW(Dyn) *entry = (ElfW(Dyn) *)(image + segments[i].p_offset);
             entry->d_tag != DT_NULL; entry++)
            if (entry->d_tag == DT_SONAME) {
                entry->d_tag = DT_SYMBOLIC;
                done = true;
            }
    }
    munmap(image, bytes);
    return done;
}

/* Returns the bytes copied, or 0. Passing `ulimit -f` would end the process, even in memory. */
static size_t copy_file(int target, const char *path) {
    int source = open(path, O_RDONLY | O_CLOEXEC);
    if (source < 0) return 0;
    struct stat facts;
    struct rlimit limit;
    bool copying = fstat(source, &facts) == 0 && getrlimit(RLIMIT_FSIZE, &limit) == 0 &&
                   (rlim_t)facts.st_size <= limit.rlim_cur;
    off_t done = 0;
    while (copying && done < facts.st_size)
        copying = sendfile(target, source, &done, (size_t)(facts.st_size - done)) > 0;
    close(source);
    return copying ? (size_t)done : 0;
}

/* The file stays open, as the loader would take a later one with its number for the same. */
void *nd_open_private_copy(nd_host_function function) {
    Dl_info library;
    if (!dladdr((void *)function, &library)) return NULL;
    int file = memfd_create("ndrt-blas", MFD_CLOEXEC);
    if (file < 0) return NULL;
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", file);
    size_t bytes = copy_file(file, library.dli_fname);
    void *handle =
        bytes > 0 && make_self_contained(file, bytes) ? dlopen(path, RTLD_LAZY | RTLD_LOCAL) : NULL;
    if (!handle) close(file);
    return handle;
}

#else

void *nd_open_private_copy(nd_host_function function) {
    (void)function;
    return NULL;
}

#endif
