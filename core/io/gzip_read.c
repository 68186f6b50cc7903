/* A gzip file is decoded as it is inflated, through a stdio stream over zlib. */
#include "reader.h"

#include <errno.h>
#include <stdlib.h>
#include <zlib.h>

enum { BUFFER_BYTES = 1 << 16 };

typedef struct inflater {
    FILE *source;
    z_stream zlib;
    bool between_members; /* where the file may end */
    const char *damage;
    unsigned char buffer[BUFFER_BYTES];
} inflater;

/* Returns false at the end of the file, or on damage. */
static bool inflate_some(inflater *self) {
    z_stream *zlib = &self->zlib;
    if (zlib->avail_in == 0) {
        zlib->next_in = self->buffer;
        zlib->avail_in = (uInt)fread(self->buffer, 1, sizeof self->buffer, self->source);
    }
    if (self->between_members) {
        if (zlib->avail_in == 0) return false;
        if (*zlib->next_in == 0) { /* padding */
            zlib->next_in++;
            zlib->avail_in--;
            return true;
        }
    }
    int code = inflate(zlib, Z_NO_FLUSH);
    self->between_members = code == Z_STREAM_END;
    if (self->between_members) code = inflateReset(zlib);
    if (code == Z_OK) return true;
    self->damage = code == Z_BUF_ERROR ? "it is truncated" : zlib->msg ? zlib->msg : zError(code);
    return false;
}

static ssize_t read_inflated(void *user, char *data, size_t bytes) {
    inflater *self = user;
    uInt wanted = bytes < BUFFER_BYTES ? (uInt)bytes : BUFFER_BYTES;
    self->zlib.next_out = (Bytef *)data;
    self->zlib.avail_out = wanted;
    while (!self->damage && self->zlib.avail_out > 0 && inflate_some(self)) {
    }
    if (ferror(self->source)) return -1;
    if (!self->damage) return wanted - self->zlib.avail_out;
    errno = EIO;
    return -1;
}

static nd_status decode_inflated(inflater *self, const char *name, const nd_sink *sink) {
    FILE *stream = fopencookie(self, "r", (cookie_io_functions_t){.read = read_inflated});
    if (!stream) return nd_fail_no_memory();
    nd_status status = nd_decode(&(nd_input){stream, name, -1, true}, sink);
    fclose(stream);
    if (!self->damage || ferror(self->source)) return status;
    return nd_fail_at(ND_ERROR_FORMAT, name, 0, "corrupt gzip data: %s", self->damage);
}

nd_status nd_decode_gzip(const nd_input *input, const nd_sink *sink) {
    enum { GZIP_WRAPPER = 16 };
    inflater *self = calloc(1, sizeof *self);
    if (!self) return nd_fail_no_memory();
    self->source = input->stream;
    bool started = inflateInit2(&self->zlib, MAX_WBITS + GZIP_WRAPPER) == Z_OK;
    nd_status status = started ? decode_inflated(self, input->name, sink) : nd_fail_no_memory();
    if (started) inflateEnd(&self->zlib);
    free(self);
    return status;
}
