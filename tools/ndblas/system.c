#include "system.h"

#include "settings.h"

#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static const char openblas[] = "libopenblas.so.0";

/* The linker exports a program's own error handlers only if a library on its line names them, and
 * --as-needed may have left no other. */
extern void xerbla_(void) __attribute__((weak));
extern void cblas_xerbla(void) __attribute__((weak));
__attribute__((used)) static const ndblas_function error_handlers[] = {xerbla_, cblas_xerbla};

/* Returns NULL for one of our own. The handle that keeps the library loaded is never closed. */
static void *keep_if_foreign(void *function) {
    Dl_info found, own;
    if (!function || !dladdr(function, &found) || !dladdr(openblas, &own) ||
        found.dli_fbase == own.dli_fbase)
        return NULL;
    (void)dlopen(found.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
    return function;
}

/* Looks in that file and in what it depends on. */
static void *find_from(const char *file, int flags, const char *symbol) {
    void *handle = dlopen(file, RTLD_LAZY | RTLD_LOCAL | flags);
    if (!handle) return NULL;
    void *function = keep_if_foreign(dlsym(handle, symbol));
    dlclose(handle);
    return function;
}

/* A loaded file, sought by an address in it or, if that is 0, by its place in the loader's list. */
typedef struct loaded_file {
    uintptr_t address;
    int place;
    uintptr_t first, length; /* of the segment with the address */
    char name[PATH_MAX];     /* empty for the program */
} loaded_file;

static int match_file(struct dl_phdr_info *info, size_t size, void *sought) {
    (void)size;
    loaded_file *file = sought;
    bool found = !file->address && file->place-- == 0;
    for (int i = 0; file->address && !found && i < info->dlpi_phnum; i++) {
        file->first = info->dlpi_addr + info->dlpi_phdr[i].p_vaddr;
        file->length = info->dlpi_phdr[i].p_memsz;
        found = info->dlpi_phdr[i].p_type == PT_LOAD && file->address - file->first < file->length;
    }
    if (found) snprintf(file->name, sizeof file->name, "%s", info->dlpi_name);
    return found;
}

/* The OpenBLAS in ndrt's wheel has SciPy's names. It comes last, since ndrt manages its threads. */
static void *find_in_any_loaded(const char *symbol) {
    static const char carried[] = "libscipy_openblas_ndrt.so";
    for (int place = 1;; place++) {
        loaded_file file = {.place = place};
        if (!dl_iterate_phdr(match_file, &file)) return find_from(carried, RTLD_NOLOAD, symbol);
        if (strcmp(basename(file.name), carried) == 0) continue;
        void *function = find_from(file.name, RTLD_NOLOAD, symbol);
        if (function) return function;
    }
}

/* A plug-in, such as a Python extension, has its BLAS in a scope of its own. After a tail call, the
 * caller seems to be other code, perhaps generated, which has none. */
static void *find_for_caller(const char *symbol, uintptr_t caller, ndblas_binding *binding) {
    loaded_file file = {.address = caller};
    bool is_in_file = dl_iterate_phdr(match_file, &file);
    binding->length = is_in_file ? file.length : (uintptr_t)getpagesize();
    binding->first = is_in_file ? file.first : caller - caller % binding->length;
    if (is_in_file && !file.name[0]) return NULL;
    void *function = is_in_file ? find_from(file.name, RTLD_NOLOAD | RTLD_NODELETE, symbol) : NULL;
    return function ? function : find_in_any_loaded(symbol);
}

/* The count is 2 in its lower half and negative as a whole, for which isamax returns 0. */
static bool takes_wide_integers(const void *function) {
    static atomic_bool is_said;
    Dl_info library;
    if (!dladdr(function, &library)) return false;
    void *isamax = find_from(library.dli_fname, RTLD_NOLOAD, "isamax_");
    const int64_t count = INT64_MIN + 2, step = 1;
    if (!isamax || ((int (*)(const void *, const float *, const void *))isamax)(
                       &count, (const float[]){1, 2}, &step) == 2)
        return false;
    if (ndblas_settings_get()->log_level >= ND_LOG_WARNING && !atomic_exchange(&is_said, true))
        ndblas_say("%s takes 64-bit integers; its calls stay on the CPU", library.dli_fname);
    return true;
}

ndblas_binding ndblas_system_find(const char *symbol, nd_dtype integer, const void *caller) {
    ndblas_binding binding = {.length = UINTPTR_MAX};
    void *function = keep_if_foreign(dlsym(RTLD_NEXT, symbol));
    if (!function) function = find_for_caller(symbol, (uintptr_t)caller, &binding);

    /* The linker may have dropped the BLAS, as libndblas had all that the program asked of it. */
    const char *const usual[] = {"libblas.so.3", "liblapack.so.3",
                                 integer == ND_I32 ? openblas : "libopenblas64_.so.0"};
    for (size_t i = 0; !function && i < sizeof usual / sizeof *usual; i++)
        function = find_from(usual[i], RTLD_NODELETE, symbol);
    if (!function) {
        ndblas_say("%s is in no library of the program's, nor in %s, %s or %s", symbol, usual[0],
                   usual[1], usual[2]);
        _exit(127);
    }
    binding.function = (ndblas_function)function;
    binding.is_wide = integer == ND_I32 && takes_wide_integers(function);
    (void)dlerror(); /* the misses are not the program's to find */
    return binding;
}
