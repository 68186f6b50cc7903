#include "output.h"

#include "interrupts.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>
#include <zlib.h>

/* The static functions that return bool leave the cause of a failure in errno. */

static nd_status check(const nd_output *output, bool succeeded) {
    return succeeded ? ND_OK : nd_fail_errno(output->target->name, "write");
}

/* A forked child shares the lock, so closing alone would not end it. */
static void unlock(nd_output *output) {
    if (!output->old) return;
    flock(fileno(output->old), LOCK_UN);
    fclose(output->old);
    output->old = NULL;
}

nd_status nd_output_lock(nd_output *output, const nd_target *target) {
    output->target = target;
    for (;; unlock(output)) {
        output->old = fopen(target->path, "r+e"); /* NFS locks only what is open for writing */
        output->must_be_first = !output->old;
        if (!output->old) return check(output, errno == ENOENT);
        while (flock(fileno(output->old), LOCK_EX) != 0)
            if (errno != EINTR) return nd_fail_errno(target->name, "lock");
        struct stat locked, current;
        if (fstat(fileno(output->old), &locked) == 0 && stat(target->path, &current) == 0) {
            if (locked.st_dev == current.st_dev && locked.st_ino == current.st_ino) return ND_OK;
        } else if (errno != ENOENT && errno != ESTALE) {
            return check(output, false);
        }
    }
}

/* With an access list, the mode's group bits are a mask, and alone they would let the group in. */
static bool inherit_access_list(int descriptor, const char *old_path) {
    static const char attribute[] = "system.posix_acl_access";
    ssize_t length = getxattr(old_path, attribute, NULL, 0);
    if (length <= 0) {
        fremovexattr(descriptor, attribute); /* the folder's default, if it has one */
        return true;
    }
    void *list = malloc((size_t)length);
    if (list) length = getxattr(old_path, attribute, list, (size_t)length);
    bool copied =
        list && length > 0 && fsetxattr(descriptor, attribute, list, (size_t)length, 0) == 0;
    free(list);
    return copied;
}

/* Only a privileged process can give a file away. Where even the group cannot be kept, the new
 * group gets no more than everyone has. */
static bool inherit_permissions(int descriptor, const char *old_path, const struct stat *old) {
    mode_t mode = old->st_mode & 0777;
    bool has_group = fchown(descriptor, old->st_uid, old->st_gid) == 0 ||
                     fchown(descriptor, (uid_t)-1, old->st_gid) == 0;
    if (!inherit_access_list(descriptor, old_path) || !has_group)
        mode &= ~(mode_t)S_IRWXG | (mode & S_IRWXO) << 3;
    return fchmod(descriptor, mode) == 0 || errno == EPERM || errno == ENOTSUP; /* as on FAT */
}

static bool is_wanted(void) {
    if (!nd_interrupts_will_end_process()) return true;
    errno = EINTR;
    return false;
}

/* Not mkstemp, whose mode of 0600 cannot be widened without the umask, which no thread may read. */
static bool choose_temporary_name(nd_output *output) {
    uint64_t random;
    char name[64], path[PATH_MAX] = "";
    if (getrandom(&random, sizeof random, 0) != sizeof random) return false;
    snprintf(name, sizeof name, ".ndrt-%016" PRIx64 ".tmp", random);
    if (!nd_path_move_to_sibling(path, output->target->path) ||
        !nd_path_move_to_sibling(path, name))
        return false;
    output->temporary = strdup(path);
    if (!output->temporary) return false;
    nd_interrupts_hold();
    return is_wanted();
}

static void forget_temporary_name(nd_output *output) {
    free(output->temporary);
    output->temporary = NULL;
    nd_interrupts_release();
}

typedef struct descriptor_path {
    char text[32];
} descriptor_path;

static descriptor_path path_of(int descriptor) {
    descriptor_path path;
    snprintf(path.text, sizeof path.text, "/proc/self/fd/%d", descriptor);
    return path;
}

/* Returns -1 where the file system has no such files, or there is no /proc to name them through. */
static int open_nameless(const char *target, mode_t mode) {
    char folder[PATH_MAX] = "";
    if (!nd_path_move_to_sibling(folder, target) || !nd_path_move_to_sibling(folder, "."))
        return -1;
    int descriptor = open(folder, O_RDWR | O_TMPFILE | O_CLOEXEC, mode);
    if (descriptor < 0 || access(path_of(descriptor).text, F_OK) == 0) return descriptor;
    close(descriptor);
    return -1;
}

static bool open_replacement(nd_output *output) {
    const char *path = output->target->path;
    struct stat old;
    bool exists = stat(path, &old) == 0;
    /* A rename would get past the protection of a read-only file. */
    if (exists && faccessat(AT_FDCWD, path, W_OK, AT_EACCESS) != 0) return false;
    mode_t mode = exists ? 0600 : 0666;
    int descriptor = open_nameless(path, mode);
    if (descriptor < 0 && choose_temporary_name(output))
        descriptor = open(output->temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    if (descriptor < 0) return false;
    output->stream = fdopen(descriptor, "wb");
    if (!output->stream) close(descriptor);
    return output->stream && (!exists || inherit_permissions(descriptor, path, &old));
}

static bool start_gzip(nd_output *output) {
    int descriptor = fcntl(fileno(output->stream), F_DUPFD_CLOEXEC, 0);
    if (descriptor < 0) return false;
    output->gzip = gzdopen(descriptor, "wb");
    if (!output->gzip) close(descriptor);
    return output->gzip != NULL;
}

nd_status nd_output_open(nd_output *output, const nd_target *target) {
    output->target = target;
    if (!target->path) output->stream = fopen(target->name, "wbe");
    ND_TRY(check(output, target->path ? open_replacement(output) : output->stream != NULL));
    return check(output, !target->type.is_gzip || start_gzip(output));
}

nd_status nd_output_write(nd_output *output, const void *data, size_t bytes) {
    ND_TRY(check(output, !output->temporary || is_wanted()));
    if (output->gzip) return check(output, gzfwrite(data, 1, bytes, output->gzip) == bytes);
    return check(output, fwrite(data, 1, bytes, output->stream) == bytes);
}

static bool close_stream(nd_output *output) {
    FILE *stream = output->stream;
    output->stream = NULL;
    return fclose(stream) == 0;
}

nd_status nd_output_finish(nd_output *output) {
    gzFile gzip = output->gzip;
    output->gzip = NULL;
    ND_TRY(check(output, !gzip || gzclose_w(gzip) == Z_OK));
    ND_TRY(check(output, fflush(output->stream) == 0));
    if (output->target->path) ND_TRY(check(output, fsync(fileno(output->stream)) == 0));
    bool is_nameless = output->target->path && !output->temporary;
    return check(output, is_nameless || close_stream(output));
}

static bool give_name(const nd_output *output, const char *name) {
    if (!output->stream) return link(output->temporary, name) == 0;
    descriptor_path path = path_of(fileno(output->stream));
    return linkat(AT_FDCWD, path.text, AT_FDCWD, name, AT_SYMLINK_FOLLOW) == 0;
}

nd_status nd_output_park(nd_output *output) {
    if (!output->stream) return ND_OK;
    return check(output, choose_temporary_name(output) && give_name(output, output->temporary) &&
                             close_stream(output));
}

nd_status nd_output_commit(nd_output *output) {
    const char *path = output->target->path;
    if (!path) return ND_OK;
    /* A link replaces nothing. A file system without links is left with the rename. */
    if (output->must_be_first) {
        if (give_name(output, path)) return ND_OK;
        if (errno == EEXIST) return ND_DECLINED;
    }
    ND_TRY(nd_output_park(output));
    ND_TRY(check(output, rename(output->temporary, path) == 0));
    forget_temporary_name(output);
    return ND_OK;
}

void nd_output_discard(nd_output *output) {
    if (output->gzip) gzclose_w(output->gzip);
    if (output->stream) fclose(output->stream);
    unlock(output);
    if (output->temporary) {
        unlink(output->temporary);
        forget_temporary_name(output);
    }
    *output = (nd_output){0};
}
