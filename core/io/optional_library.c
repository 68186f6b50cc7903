#include "optional_library.h"

#include <dlfcn.h>
#include <string.h>

bool nd_import_from(const char *soname, const nd_import *imports, size_t count) {
#ifdef ND_FORMAT_LIBRARIES
    soname = ND_FORMAT_LIBRARIES; /* which links them all, under the names that a wheel gave them */
#endif
    void *library = dlopen(soname, RTLD_LAZY | RTLD_LOCAL);
    if (!library) return false;
    for (size_t i = 0; i < count; i++) {
        void *function = dlsym(library, imports[i].name);
        if (!function) return false;
        memcpy(imports[i].slot, &function, sizeof function);
    }
    return true;
}
