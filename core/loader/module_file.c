#include "module_file.h"

#include "fail.h"
#include "roles.h"
#include "sized.h"

#include <dirent.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <limits.h>
#include <link.h>
#include <stdlib.h>
#include <unistd.h>

#define FILE_PREFIX "ndrt-"
#define FILE_SUFFIX ".so"

static char core_directory[PATH_MAX];

/* At load time, since the name that dladdr gives may be relative and the host may move on. */
__attribute__((constructor)) static void find_core_directory(void) {
    Dl_info info;
    bool found = dladdr(core_directory, &info) && realpath(info.dli_fname, core_directory);
    char *slash = found ? strrchr(core_directory, '/') : NULL;
    *(slash ? slash + (slash == core_directory) : core_directory) = '\0';
}

static nd_status insert_at(nd_arena *arena, nd_name_list **place, const char *name) {
    nd_name_list *item = nd_arena_allocate(arena, 1, sizeof *item);
    const char *copy = nd_arena_print(arena, "%s", name);
    if (!item || !copy) return nd_fail_no_memory();
    *item = (nd_name_list){*place, copy};
    *place = item;
    return ND_OK;
}

nd_status nd_name_list_insert(nd_arena *arena, nd_name_list **names, const char *name) {
    while (*names && strcmp((*names)->name, name) < 0) names = &(*names)->next;
    return *names && strcmp((*names)->name, name) == 0 ? ND_OK : insert_at(arena, names, name);
}

/* A relative `directory` starts beside `file`, if there is one. */
static nd_status append_directory(nd_arena *arena, nd_name_list **directories, const char *file,
                                  const char *directory) {
    const char *slash = file && *directory != '/' ? strrchr(file, '/') : NULL;
    if (slash) directory = nd_arena_print(arena, "%.*s/%s", (int)(slash - file), file, directory);
    if (!directory) return nd_fail_no_memory();
    char absolute[PATH_MAX];
    if (realpath(directory, absolute)) directory = absolute;
    for (; *directories; directories = &(*directories)->next)
        if (strcmp((*directories)->name, directory) == 0) return ND_OK;
    return insert_at(arena, directories, directory);
}

nd_status nd_search_path_make(nd_option_set *options, nd_name_list **directories) {
    const nd_option_entry *entry = nd_option_set_find(options, "runtime", "plugin_path");
    const char *file = entry->source == ND_SOURCE_FILE ? options->path : NULL;
    char *rest = nd_arena_print(&options->arena, "%s", entry->value.text);
    if (!rest) return nd_fail_no_memory();
    *directories = NULL;
    for (char *directory; (directory = strsep(&rest, ",:"));) {
        directory = nd_text_trim(directory);
        if (*directory) ND_TRY(append_directory(&options->arena, directories, file, directory));
    }
    if (!*core_directory) return ND_OK;
    return append_directory(&options->arena, directories, NULL, core_directory);
}

static nd_status note_file(nd_arena *arena, char *file_name, nd_name_list **names) {
    char *suffix = strchr(file_name, '.');
    if (strncmp(file_name, FILE_PREFIX, strlen(FILE_PREFIX)) != 0 || !suffix ||
        strcmp(suffix, FILE_SUFFIX) != 0)
        return ND_OK;
    *suffix = '\0';
    const char *name = file_name + strlen(FILE_PREFIX);
    return nd_name_is_valid(name) ? nd_name_list_insert(arena, names, name) : ND_OK;
}

nd_status nd_search_path_list(nd_arena *arena, const nd_name_list *directories,
                              nd_name_list **names) {
    nd_status status = ND_OK;
    *names = NULL;
    for (; directories; directories = directories->next) {
        struct dirent **files = NULL;
        int count = scandir(directories->name, &files, NULL, NULL);
        for (int i = 0; i < count; i++) {
            if (status == ND_OK) status = note_file(arena, files[i]->d_name, names);
            free(files[i]);
        }
        free(files);
    }
    return status;
}

static nd_status find_file(nd_arena *arena, const nd_name_list *directories,
                           nd_module_file *module) {
    char tried[1500] = "";
    for (; directories; directories = directories->next) {
        const char *path = nd_arena_print(arena, "%s/" FILE_PREFIX "%s" FILE_SUFFIX,
                                          directories->name, module->name);
        if (!path) return nd_fail_no_memory();
        if (access(path, F_OK) == 0) {
            module->path = path;
            return ND_OK;
        }
        nd_text_append(tried, sizeof tried, "%s%s", tried[0] ? ", " : "", path);
    }
    return nd_fail(ND_ERROR_MODULE, "the module '%s' was not found; tried %s", module->name, tried);
}

/* dlopen maps segments without asking whether the file holds them, and then dies of SIGBUS. Every
 * other fault is left for it to name. */
static bool is_truncated(const char *path) {
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0) return false;
    ElfW(Ehdr) header;
    ElfW(Phdr) segment;
    bool truncated = false;
    if (read(file, &header, sizeof header) == sizeof header &&
        memcmp(header.e_ident, ELFMAG, SELFMAG) == 0 && header.e_phentsize == sizeof segment) {
        uint64_t size = (uint64_t)lseek(file, 0, SEEK_END);
        for (size_t i = 0; i < header.e_phnum && !truncated; i++) {
            off_t offset = (off_t)(header.e_phoff + i * sizeof segment);
            truncated = pread(file, &segment, sizeof segment, offset) != sizeof segment ||
                        (segment.p_type == PT_LOAD && segment.p_offset + segment.p_filesz > size);
        }
    }
    close(file);
    return truncated;
}

static nd_status read_descriptor(const char *path, nd_module *descriptor) {
    if (is_truncated(path))
        return nd_fail(ND_ERROR_MODULE, "%s cannot be loaded: the file is truncated", path);
    void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
    if (!library) return nd_fail(ND_ERROR_MODULE, "%s cannot be loaded: %s", path, dlerror());
    const nd_module *(*describe)(void);
    *(void **)&describe = dlsym(library, "nd_module_describe");
    dlclose(library); /* it stays mapped */
    if (!describe)
        return nd_fail(ND_ERROR_MODULE, "%s is not an ndrt module: it lacks nd_module_describe",
                       path);
    const nd_module *given = describe();
    if (!given || given->size < offsetof(nd_module, name))
        return nd_fail(ND_ERROR_MODULE, "%s is not an ndrt module: it gives no descriptor", path);
    if (given->abi != ND_PLUGIN_ABI)
        return nd_fail(ND_ERROR_MODULE,
                       "%s has plugin ABI version %u, and this core needs version %d", path,
                       (unsigned)given->abi, ND_PLUGIN_ABI);
    nd_copy_sized(descriptor, sizeof *descriptor, given);
    return ND_OK;
}

static nd_status take_descriptor(nd_option_set *options, const nd_module *descriptor,
                                 nd_module_file *module) {
    if (!descriptor->name || strcmp(descriptor->name, module->name) != 0)
        return nd_fail(ND_ERROR_MODULE, "it calls itself '%s', not '%s'",
                       descriptor->name ? descriptor->name : "", module->name);
    if (descriptor->options) ND_TRY(nd_option_set_check_table(options, descriptor->options));
    nd_provider *providers =
        nd_arena_allocate(&options->arena, descriptor->provider_count, sizeof *providers);
    if (!providers) return nd_fail_no_memory();
    size_t count = 0;
    for (size_t i = 0; i < descriptor->provider_count; i++) {
        if (!descriptor->providers || !descriptor->providers[i] ||
            descriptor->providers[i]->size < offsetof(nd_provider, name))
            return nd_fail(ND_ERROR_MODULE, "provider %zu is NULL, or its size is not set", i);
        nd_copy_sized(&providers[count], sizeof *providers, descriptor->providers[i]);
        if ((unsigned)providers[count].role >= ND_ROLE_COUNT) continue; /* a newer core's */
        ND_TRY(nd_provider_check(&providers[count++]));
    }
    module->summary = descriptor->summary;
    module->options = descriptor->options;
    module->providers = providers;
    module->provider_count = count;
    return ND_OK;
}

static nd_status load(nd_option_set *options, const nd_name_list *directories,
                      nd_module_file *module) {
    nd_module descriptor;
    ND_TRY(find_file(&options->arena, directories, module));
    ND_TRY(read_descriptor(module->path, &descriptor));
    return nd_fail_in(module->path, take_descriptor(options, &descriptor, module));
}

nd_status nd_module_file_load(nd_option_set *options, const nd_name_list *directories,
                              const char *name, nd_module_file **module) {
    nd_module_file *result = nd_arena_allocate(&options->arena, 1, sizeof *result);
    if (!result || !(result->name = nd_arena_print(&options->arena, "%s", name)))
        return nd_fail_no_memory();
    nd_status status = load(options, directories, result);
    if (status == ND_ERROR_OUT_OF_MEMORY) return status;
    if (status != ND_OK &&
        !(result->error = nd_arena_print(&options->arena, "%s", nd_error_message())))
        return nd_fail_no_memory();
    *module = result;
    return ND_OK;
}
