/* A member is inflated straight into its array, through a stdio stream over libzip. */
#include "archive_cache.h"
#include "npz.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

static nd_status list_members(const nd_archive *archive, const char *path, const char *member) {
    if (!member)
        return nd_fail_at(ND_ERROR_IO, path, 0,
                          "name a member, as in FILE.npz:NAME; the archive has %s",
                          nd_archive_list(archive).text);
    return nd_fail_at(ND_ERROR_IO, path, 0, "there is no member %s; the archive has %s",
                      nd_quote_bytes(member, strlen(member)).text, nd_archive_list(archive).text);
}

static ssize_t read_member(void *file, char *data, size_t bytes) {
    zip_int64_t read = nd_zip.fread(file, data, bytes);
    if (read < 0) errno = EIO;
    return read;
}

/* A member's size is only a claim, and memory is taken on the strength of it. The two methods that
 * NumPy writes bound it by the size of the archive; others have no such bound. */
static nd_status check_claim(const zip_stat_t *entry, uint64_t archive_bytes, const char *name) {
    enum { DEFLATE_MAX_RATIO = 1032 };
    if (entry->comp_method != ZIP_CM_STORE && entry->comp_method != ZIP_CM_DEFLATE)
        return nd_fail_at(ND_ERROR_UNSUPPORTED, name, 0,
                          "the member is neither stored nor deflated (zip method %d)",
                          entry->comp_method);
    uint64_t most = entry->comp_size * (entry->comp_method == ZIP_CM_STORE ? 1 : DEFLATE_MAX_RATIO);
    if (entry->comp_size <= archive_bytes && entry->size <= most) return ND_OK;
    return nd_fail_at(ND_ERROR_FORMAT, name, 0,
                      "corrupt: the member claims %" PRIu64 " bytes, more than the archive holds",
                      entry->size > entry->comp_size ? entry->size : entry->comp_size);
}

static nd_status decode_member(const nd_archive *archive, zip_uint64_t index, const char *name,
                               const nd_sink *sink) {
    zip_stat_t entry;
    if (nd_zip.stat_index(archive->zip, index, 0, &entry) != 0)
        return nd_archive_refuse(name, "read", nd_zip.get_error(archive->zip));
    ND_TRY(check_claim(&entry, archive->size, name));
    zip_file_t *file = nd_zip.fopen_index(archive->zip, index, 0);
    if (!file) return nd_archive_refuse(name, "read", nd_zip.get_error(archive->zip));
    FILE *stream = fopencookie(file, "r", (cookie_io_functions_t){.read = read_member});
    nd_input input = {stream, name, (int64_t)entry.size, false};
    nd_status status = stream ? nd_decode_npy(&input, sink) : nd_fail_no_memory();
    /* The checksum is judged at the member's end, after the last element has been read. */
    if (stream && ferror(stream))
        status = nd_archive_refuse(name, "read", nd_zip.file_get_error(file));
    if (stream) fclose(stream);
    nd_zip.fclose(file);
    return status;
}

static nd_status decode_archive(const nd_archive *archive, const char *path, const char *member,
                                const nd_sink *sink) {
    if (!member && archive->count == 1) return decode_member(archive, 0, path, sink);
    zip_int64_t index = member ? nd_archive_find(archive, member) : -1;
    if (index < 0) return list_members(archive, path, member);
    char *name;
    if (asprintf(&name, "%s:%s", path, member) < 0) return nd_fail_no_memory();
    nd_status status = decode_member(archive, (zip_uint64_t)index, name, sink);
    free(name);
    return status;
}

nd_status nd_decode_npz(int descriptor, const char *path, const char *member, const nd_sink *sink) {
    nd_archive_loan loan;
    ND_TRY(nd_archive_borrow(descriptor, path, &loan));
    nd_status status = decode_archive(loan.archive, path, member, sink);
    if (status == ND_ERROR_FORMAT) loan.may_keep = false;
    nd_archive_give_back(&loan);
    return status;
}
