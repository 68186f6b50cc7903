#include "target.h"

#include "npy_header.h"
#include "npz.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* The static functions that return bool leave the cause of a failure in errno. */

bool nd_path_move_to_sibling(char path[PATH_MAX], const char *other) {
    const char *slash = strrchr(path, '/');
    size_t kept = slash && other[0] != '/' ? (size_t)(slash + 1 - path) : 0;
    errno = ENAMETOOLONG;
    return (size_t)snprintf(path + kept, PATH_MAX - kept, "%s", other) < PATH_MAX - kept;
}

/* Unlike realpath, this follows a link whose target is yet to be made. */
static bool follow_links(char path[PATH_MAX]) {
    enum { MAX_LINKS = 40 };
    for (int followed = 0; followed <= MAX_LINKS; followed++) {
        char next[PATH_MAX] = {0};
        if (readlink(path, next, sizeof next - 1) < 0) return errno == EINVAL || errno == ENOENT;
        if (!nd_path_move_to_sibling(path, next)) return false;
    }
    errno = ELOOP;
    return false;
}

static bool regular_file_passes(const char *path, bool (*test)(int descriptor)) {
    struct stat file;
    if (stat(path, &file) != 0 || !S_ISREG(file.st_mode)) return false;
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0) return false;
    bool passes = test(descriptor);
    close(descriptor);
    return passes;
}

static bool is_npy(int descriptor) {
    char magic[ND_NPY_MAGIC_BYTES];
    return pread(descriptor, magic, sizeof magic, 0) == sizeof magic &&
           memcmp(magic, ND_NPY_MAGIC, sizeof magic) == 0;
}

static bool is_in_folder_name(char *path, char *colon) {
    char *slash = strchr(colon, '/');
    if (!slash) return false;
    struct stat file;
    *slash = '\0';
    bool is_folder = stat(path, &file) == 0 && S_ISDIR(file.st_mode);
    *slash = '/';
    return is_folder;
}

/* The cut is at the first colon that follows a name in .npz, or an archive of any name. */
static void cut_member(nd_target *target) {
    char *name = target->name;
    for (char *colon = strchr(name, ':'); colon; colon = strchr(colon + 1, ':')) {
        if (is_in_folder_name(name, colon)) continue;
        *colon = '\0';
        target->type = nd_file_type_of(name);
        if (target->type.format != ND_FILE_NPZ && regular_file_passes(name, nd_is_archive))
            target->type = (nd_file_type){ND_FILE_NPZ, false};
        if (target->type.format == ND_FILE_NPZ) {
            target->member = target->given + (colon + 1 - name);
            return;
        }
        *colon = ':';
    }
    target->type = nd_file_type_of(name);
}

/* nd_load takes a file named ARCHIVE:MEMBER before the member, so saving there replaces that file.
 */
static nd_status check_member(nd_target *target) {
    const char *given = target->given;
    if (!*target->member)
        return nd_fail_at(ND_ERROR_ARGUMENT, given, 0, "a member's name must follow the colon");
    if (access(given, F_OK) != 0) return ND_OK;
    target->is_hidden = true;
    if (regular_file_passes(given, is_npy) && faccessat(AT_FDCWD, given, W_OK, AT_EACCESS) == 0)
        return ND_OK;
    return nd_fail_at(ND_ERROR_IO, given, 0,
                      "a file of this very name would hide the member; move it away");
}

/* A file that is reached through /proc/self/fd may have no name to replace. Having no links is no
 * proof of that, since a file also loses its last one while another saver replaces it. */
static bool is_nameless(const struct stat *file, const char *name, const char *followed) {
    const char *mark = strrchr(followed, ' ');
    return file->st_nlink == 0 && strcmp(name, followed) != 0 && mark &&
           strcmp(mark, " (deleted)") == 0;
}

static bool locate(nd_target *target) {
    struct stat file;
    bool exists = stat(target->name, &file) == 0;
    if (!exists && (errno != ENOENT || !target->name[0])) return false;
    target->is_stream = exists && !S_ISREG(file.st_mode);
    if (target->is_stream) return true;
    char path[PATH_MAX] = "";
    if (!nd_path_move_to_sibling(path, target->name) || !follow_links(path)) return false;
    if (!exists || !is_nameless(&file, target->name, path)) {
        target->path = strdup(path);
        if (!target->path || !nd_path_move_to_sibling(path, ".") || stat(path, &file) != 0)
            return false;
    }
    target->device = file.st_dev;
    target->inode = file.st_ino;
    return true;
}

nd_status nd_target_resolve(nd_target *target, const char *given) {
    target->given = given;
    target->name = strdup(given);
    if (!target->name) return nd_fail_no_memory();
    cut_member(target);
    if (target->member) ND_TRY(check_member(target));
    if (target->type.format == ND_FILE_NPZ && target->type.is_gzip)
        return nd_fail_at(ND_ERROR_ARGUMENT, given, 0, "a .npz archive cannot be saved in gzip");
    if (!locate(target)) return nd_fail_errno(target->name, "write");
    if (target->type.format != ND_FILE_NPZ || target->path) return ND_OK;
    return nd_fail_at(ND_ERROR_IO, target->name, 0, "a .npz archive must be a regular file");
}

void nd_target_free(nd_target *target) {
    free(target->name);
    free(target->path);
}

static const char *last_name(const nd_target *target) {
    const char *slash = target->path ? strrchr(target->path, '/') : NULL;
    return slash ? slash + 1 : target->path ? target->path : "";
}

/* Device numbers come last, as they differ between the machines that share a file system. */
int nd_target_compare(const nd_target *a, const nd_target *b) {
    if (a->inode != b->inode) return a->inode < b->inode ? -1 : 1;
    int order = strcmp(last_name(a), last_name(b));
    return order ? order : (a->device > b->device) - (a->device < b->device);
}
