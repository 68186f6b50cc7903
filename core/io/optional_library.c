#include "optional_library.h"

#include <dlfcn.h>
#include <string.h>

bool nd_import_from(const char *soname, const nd_import *imports, size_t count) {
    void *library = dlopen(soname, RTLD_LAZY | RTLD_LOCAL);
    if (!library) return false;
    for (size_t i = 0; i < count; i++) {
        void *function = dlsym(library, imports[i].name);
        if (!function) return false;
        memcpy(imports[i].slot, &function, sizeof function);
    }
    return true;
}
