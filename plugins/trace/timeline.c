#include "timeline.h"

#include "provider.h"
#include "spool.h"
#include "trace_file.h"

#include <errno.h>
#include <limits.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum {
    FIRST_STREAM_TRACK = 10000000, /* above every thread id of Linux */
    MAX_TEXT_BYTES = PATH_MAX,
    THREAD_NAME_BYTES = 16
};

typedef enum record_type { ON_THREAD, ON_STREAM, MEMORY } record_type;

/* In the spool, a span's three texts follow. Memory uses `device` and `begin` of the span. */
typedef struct record {
    size_t bytes;
    record_type type;
    int thread;
    char thread_name[THREAD_NAME_BYTES];
    nd_span span;
    uint64_t live, cached;
} record;

struct nd_timeline_file {
    const nd_services *services;
    nd_spool *spool;
    int process;
    int64_t origin;
    uint64_t max_bytes;
    atomic_bool ended; /* the file is full, or cannot be written */
    char outcome[PATH_MAX + 256];

    /* The spool's consumer has the rest. */
    nd_trace_file file;
    int named_tracks[1021]; /* by id; one that is pushed out is named again */
    struct level {
        uint64_t live, cached;
    } levels[]; /* the host's memory, then each device's */
};

/* JSON holds only Unicode, and a path or a thread's name is any bytes. */
static json_t *text_value(const char *text) {
    json_t *value = json_string(text);
    if (value) return value;
    char ascii[MAX_TEXT_BYTES];
    snprintf(ascii, sizeof ascii, "%s", text);
    for (char *byte = ascii; *byte; byte++)
        if (*byte & 0x80) *byte = '?';
    return json_string(ascii);
}

static double microseconds(int64_t nanoseconds) { return (double)nanoseconds / 1000; }

static void write_name(nd_timeline_file *self, const char *what, int track, const char *name) {
    nd_trace_file_add(&self->file,
                      json_pack("{ss ss si si s{so}}", "ph", "M", "name", what, "pid",
                                self->process, "tid", track, "args", "name", text_value(name)));
}

static int track_of(nd_timeline_file *self, const record *item) {
    bool on_stream = item->type == ON_STREAM;
    int track = on_stream ? FIRST_STREAM_TRACK + item->span.stream : item->thread;
    int *named = &self->named_tracks[(size_t)track % ND_COUNT(self->named_tracks)];
    if (*named == track) return track;
    *named = track;
    char stream_name[48];
    snprintf(stream_name, sizeof stream_name, "device %d stream %d", item->span.device,
             item->span.stream);
    write_name(self, "thread_name", track, on_stream ? stream_name : item->thread_name);
    return track;
}

static json_t *arguments_of(const nd_span *span) {
    const char *outcome = span->status == ND_DECLINED ? "declined" : "failed";
    return json_pack("{so* so* so* ss*}", "provider",
                     span->provider[0] ? text_value(span->provider) : NULL, "detail",
                     span->detail[0] ? text_value(span->detail) : NULL, "bytes",
                     span->bytes ? json_integer((json_int_t)span->bytes) : NULL, "outcome",
                     span->status == ND_OK ? NULL : outcome);
}

static void write_span(nd_timeline_file *self, const record *item) {
    static const char *const categories[] = {[ND_SPAN_OPERATION] = "operation",
                                             [ND_SPAN_TRANSFER] = "transfer",
                                             [ND_SPAN_HOST] = "host"};
    const nd_span *span = &item->span;
    int track = track_of(self, item);
    /* The last two members draw an arrow from the submission to the work. */
    nd_trace_file_add(&self->file,
                      json_pack("{ss ss so si si sf sf so so* so*}", "ph", "X", "cat",
                                categories[span->kind], "name", text_value(span->name), "pid",
                                self->process, "tid", track, "ts",
                                microseconds(span->begin - self->origin), "dur",
                                microseconds(span->end - span->begin), "args", arguments_of(span),
                                "bind_id", span->work ? json_integer((json_int_t)span->work) : NULL,
                                item->type == ON_STREAM ? "flow_in" : "flow_out",
                                span->work ? json_true() : NULL));
}

static void write_memory(nd_timeline_file *self, const record *item) {
    int device = item->span.device;
    struct level *level = &self->levels[device + 1];
    if (level->live == item->live && level->cached == item->cached) return;
    *level = (struct level){item->live, item->cached};
    char name[32] = "host memory";
    if (device != ND_HOST) snprintf(name, sizeof name, "device %d memory", device);
    nd_trace_file_add(&self->file,
                      json_pack("{ss ss si sf s{sI sI}}", "ph", "C", "name", name, "pid",
                                self->process, "ts", microseconds(item->span.begin - self->origin),
                                "args", "live", (json_int_t)item->live, "cached",
                                (json_int_t)item->cached));
}

static bool is_full(const nd_timeline_file *self) {
    return self->file.written + self->file.batch_bytes >= self->max_bytes;
}

static void write_records(void *user, const char *records, size_t bytes) {
    nd_timeline_file *self = user;
    for (const char *next = records; next < records + bytes && !self->ended;) {
        const record *item = (const record *)next;
        next += item->bytes;
        (item->type == MEMORY ? write_memory : write_span)(self, item);
        if (!is_full(self)) continue;
        self->ended = true;
        nd_trace_file_add(&self->file,
                          json_pack("{ss ss ss si sf}", "ph", "i", "s", "p", "name",
                                    "trace.file_max is reached", "pid", self->process, "ts",
                                    microseconds(item->span.begin - self->origin)));
    }
    nd_trace_file_flush(&self->file);
    if (self->file.error) self->ended = true;
}

static void write_process_name(nd_timeline_file *self) {
    char host[HOST_NAME_MAX + 1] = "", name[768];
    gethostname(host, sizeof host - 1);
    snprintf(name, sizeof name, "%.256s on %s (%s)", program_invocation_short_name, host,
             self->services->backend);
    write_name(self, "process_name", self->process, name);
    nd_trace_file_flush(&self->file);
}

nd_status nd_timeline_open(const nd_services *services, const char *path, uint64_t max_bytes,
                           nd_timeline_file **opened) {
    size_t places = (size_t)services->device_count + 1;
    nd_timeline_file *self = *opened = calloc(1, sizeof *self + places * sizeof self->levels[0]);
    if (!self) return nd_no_memory(services);
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    self->services = services;
    self->process = getpid();
    self->origin = (int64_t)now.tv_sec * 1000000000 + now.tv_nsec;
    self->max_bytes = max_bytes;
    ND_TRY(nd_trace_file_create(&self->file, services, path));
    write_process_name(self);
    int error = nd_spool_create(write_records, self, &self->spool);
    if (error == 0) return ND_OK;
    return services->fail(ND_ERROR_OUT_OF_MEMORY, "trace.file: its thread cannot start (errno %d)",
                          error);
}

void nd_timeline_close(nd_timeline_file *self) {
    if (!self) return;
    nd_spool_destroy(self->spool);
    nd_trace_file_close(&self->file);
    free(self);
}

/* A record that knows its thread. The process is kept too, since a fork changes the thread's id. */
static record record_of_thread(int process) {
    static _Thread_local record blank;
    static _Thread_local int blank_process;
    if (blank_process != process) {
        blank_process = process;
        blank.thread = (pid_t)syscall(SYS_gettid);
        pthread_getname_np(pthread_self(), blank.thread_name, sizeof blank.thread_name);
    }
    return blank;
}

void nd_timeline_add_span(nd_timeline_file *self, const nd_span *span, bool on_stream) {
    if (self->ended) return;
    record item = record_of_thread(self->process);
    item.type = on_stream ? ON_STREAM : ON_THREAD;
    item.span = *span;
    const char **texts[] = {&item.span.name, &item.span.provider, &item.span.detail};
    size_t lengths[ND_COUNT(texts)], bytes = sizeof item;
    for (size_t i = 0; i < ND_COUNT(texts); i++)
        bytes += 1 + (lengths[i] = strnlen(*texts[i], MAX_TEXT_BYTES - 1));
    item.bytes = bytes + -bytes % _Alignof(record);

    record *kept = nd_spool_reserve(self->spool, item.bytes);
    char *room = (char *)(kept + 1);
    for (size_t i = 0; i < ND_COUNT(texts); i++) {
        *texts[i] = memcpy(room, *texts[i], lengths[i]);
        room += lengths[i];
        *room++ = '\0';
    }
    *kept = item;
    nd_spool_commit(self->spool);
}

void nd_timeline_add_memory(nd_timeline_file *self, int device, int64_t time,
                            const nd_memory_counters *counters) {
    if (self->ended) return;
    record *kept = nd_spool_reserve(self->spool, sizeof *kept);
    *kept = (record){sizeof *kept, MEMORY, .span = {.device = device, .begin = time},
                     .live = counters->live, .cached = counters->cached};
    nd_spool_commit(self->spool);
}

const char *nd_timeline_finish(nd_timeline_file *self) {
    nd_spool_finish(self->spool);
    bool cut = atomic_exchange(&self->ended, true);
    const char *cause = self->file.error ? strerror(self->file.error) : "trace.file_max is reached";
    snprintf(self->outcome, sizeof self->outcome, "the trace is in %s%s%s", self->file.path,
             cut ? ", and ends early: " : "", cut ? cause : "");
    self->services->log(self->services, cut ? ND_LOG_WARNING : ND_LOG_INFO, "%s", self->outcome);
    return self->outcome;
}
