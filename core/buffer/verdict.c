#include "verdict.h"

#include "copy_task.h"
#include "interrupt.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

/* A list longer than this has its checks read, which costs one wait for the device. */
enum { MAX_UNREAD_CHECKS = 32 };

static nd_status read_codes(nd_late_check *item) {
    size_t count = item->codes->bytes / sizeof(int32_t);
    int32_t *codes = calloc(count + 1, sizeof *codes);
    if (!codes) return nd_fail_no_memory();
    nd_status status = nd_region_read(item->codes, 0, codes, item->codes->bytes, ND_LANE_DOWNLOAD);
    if (status == ND_OK) {
        size_t first = 0;
        while (first < count && codes[first] == 0) first++;
        item->index = (int64_t)first;
        item->code = codes[first];
        nd_buffer_release(item->codes);
        item->codes = NULL;
        item->verdict = first < count ? ND_CHECK_FAILED : ND_CHECK_PASSED;
    }
    free(codes);
    return status;
}

/* Waits apart from read_codes, which holds the check's lock. */
static nd_status wait_for_codes(nd_late_check *item) {
    pthread_mutex_lock(&item->lock);
    nd_buffer *codes = item->codes;
    nd_fence fence =
        codes ? nd_buffer_last_write(codes, nd_buffer_best_place(codes)) : (nd_fence){0};
    pthread_mutex_unlock(&item->lock);
    return nd_fence_wait_interruptibly(fence);
}

nd_status nd_failures_settle(const nd_failures *failures, const nd_late_check **failed) {
    *failed = NULL;
    for (size_t i = 0; i < failures->count && !*failed; i++) {
        nd_late_check *item = failures->checks[i];
        if (item->verdict == ND_CHECK_UNREAD) {
            ND_TRY(wait_for_codes(item));
            nd_log_defer();
            pthread_mutex_lock(&item->lock);
            nd_status status = item->verdict == ND_CHECK_UNREAD ? read_codes(item) : ND_OK;
            pthread_mutex_unlock(&item->lock);
            nd_log_resume();
            ND_TRY(status);
        }
        if (item->verdict == ND_CHECK_FAILED) *failed = item;
    }
    return ND_OK;
}

void nd_failures_bound(nd_failures *failures) {
    if (!failures || failures->count <= MAX_UNREAD_CHECKS) return;
    nd_error error; /* a check that cannot be read now is read when it is asked for */
    nd_error_save(&error);
    const nd_late_check *failed;
    nd_log_defer(); /* so that no interruption is asked for, and then dropped */
    (void)nd_failures_settle(failures, &failed);
    nd_log_resume();
    nd_error_restore(&error);
}

nd_status nd_late_check_report(const nd_late_check *item) {
    const nd_check_kind *kind = &item->kind;
    char code[96] = "", index[48] = "";
    if (kind->code_name) snprintf(code, sizeof code, " (%s %d)", kind->code_name, item->code);
    if (item->batched) snprintf(index, sizeof index, " at batch index %" PRId64, item->index);
    if (kind->operation)
        nd_set_error(kind->status, "%s: %s%s%s", kind->operation, kind->problem, index, code);
    else
        nd_set_error(kind->status, "%s", kind->problem);
    if (item->batched) nd_set_error_index(item->index);
    return kind->status;
}
