/* What has to run before a buffer is used. */
#include "advance.h"

static nd_node *first_conflict(const nd_queue *queue, const nd_buffer *buffer, nd_access_mode mode,
                               uint64_t sequence) {
    nd_node *writer = buffer->queued.first_writer;
    if (writer && writer->sequence <= sequence) return writer;
    if (!(mode & ND_ACCESS_WRITE) || buffer->queued.readers == 0) return NULL;
    /* From the end: a later reader may take earlier ones with it, fused. */
    for (nd_link *link = queue->log.previous; link != &queue->log; link = link->previous) {
        nd_node *node = nd_node_of(link);
        if (node->sequence <= sequence && nd_node_reads(node, buffer)) return node;
    }
    return NULL;
}

static bool has_many_orphans(const nd_queue *queue) {
    return queue->orphan_bytes > queue->max_orphan_bytes;
}

static bool reads_orphan(const nd_node *node) {
    for (int i = 0; i < node->step.source_count; i++) {
        const nd_buffer *buffer = node->step.sources[i].view.buffer;
        if (buffer && buffer->queued.orphaned) return true;
    }
    return false;
}

static nd_node *first_keeper_of_orphan(const nd_queue *queue, const nd_buffer *asked_for) {
    for (nd_link *link = queue->log.next; link != &queue->log; link = link->next) {
        if (!reads_orphan(nd_node_of(link))) continue;
        nd_node *wanted = nd_first_wanted(queue, nd_node_of(link));
        if (wanted->output.buffer != asked_for && !wanted->is_inflated) return wanted;
    }
    return NULL;
}

/* The steps behind `asked_for` are left to the caller, who fuses them and must not lose them. */
static nd_status free_orphans(nd_queue *queue, const nd_buffer *asked_for) {
    for (nd_node *node;
         has_many_orphans(queue) && (node = first_keeper_of_orphan(queue, asked_for));)
        ND_TRY(nd_queue_advance(queue, node, ND_NEED_GONE));
    return ND_OK;
}

nd_status nd_queue_resolve_pending(nd_buffer *buffer, nd_access_mode mode) {
    nd_queue *queue = ((nd_runtime *)buffer->engine)->queue;
    nd_lock_take(&queue->lock);
    uint64_t sequence = queue->last_sequence;
    nd_status status = has_many_orphans(queue) ? free_orphans(queue, buffer) : ND_OK;
    for (nd_node *node; status == ND_OK && (node = first_conflict(queue, buffer, mode, sequence));)
        status = nd_queue_advance(queue, node,
                                  node->output.buffer == buffer ? ND_NEED_RESULT : ND_NEED_GONE);
    nd_queue_unlock(queue);
    return status;
}

nd_status nd_queue_free_orphans(nd_runtime *rt) {
    nd_queue *queue = rt->queue;
    if (!has_many_orphans(queue)) return ND_OK;
    nd_lock_take(&queue->lock);
    nd_status status = free_orphans(queue, NULL);
    nd_queue_unlock(queue);
    return status;
}

static nd_node *first_assignment(const nd_queue *queue, uint64_t sequence) {
    for (nd_link *link = queue->log.next; link != &queue->log; link = link->next) {
        nd_node *node = nd_node_of(link);
        if (!node->defines && node->sequence <= sequence) return node;
    }
    return NULL;
}

nd_status nd_queue_flush(nd_runtime *rt) {
    nd_queue *queue = rt->queue;
    nd_status status = ND_OK;
    nd_lock_take(&queue->lock);
    uint64_t sequence = queue->last_sequence;
    for (nd_node *node; (node = first_assignment(queue, sequence));) {
        uint64_t abandoned = queue->abandoned;
        nd_status advanced = nd_queue_advance(queue, node, ND_NEED_DONE);
        if (advanced != ND_OK) status = advanced;
        if (advanced != ND_OK && queue->abandoned == abandoned) break;
    }
    nd_queue_unlock(queue);
    return status;
}

/* From the end, so that each step takes its inputs with it, fused. */
static nd_node *last_recorded(const nd_queue *queue, const nd_recorder *recorder) {
    for (nd_link *link = queue->log.previous; link != &queue->log; link = link->previous)
        if (nd_node_of(link)->recorder == recorder) return nd_node_of(link);
    return NULL;
}

nd_status nd_queue_end_recording(nd_runtime *rt, const nd_recorder *recorder, bool run) {
    nd_queue *queue = rt->queue;
    nd_status status = ND_OK;
    nd_lock_take(&queue->lock);
    for (nd_node *node; (node = last_recorded(queue, recorder));) {
        if (run && status == ND_OK)
            status = nd_queue_advance(queue, node, ND_NEED_RESULT);
        else if (node->claimed)
            nd_signal_wait(&queue->unclaimed, &queue->lock);
        else
            node->recorder = NULL;
    }
    nd_queue_unlock(queue);
    return status;
}

nd_status nd_queue_run_pass(const nd_pass *pass) {
    nd_queue *queue = ((nd_runtime *)pass->output.buffer->engine)->queue;
    ND_TRY(nd_queue_resolve(pass->output.buffer, ND_ACCESS_READ_WRITE));
    nd_lock_take(&queue->lock);
    nd_status status = free_orphans(queue, pass->value.view.buffer);
    if (status == ND_OK) status = ND_DECLINED;
    for (uint64_t sequence = queue->last_sequence; status == ND_DECLINED;)
        status = nd_queue_advance_pass(queue, pass, sequence);
    nd_queue_unlock(queue);
    bool computes = pass->kind != ND_KERNEL_SCATTER;
    return status == ND_OK && computes ? nd_queue_check_finite(pass->name, &pass->output) : status;
}

nd_status nd_queue_run_task(nd_runtime *rt, nd_task *task) {
    for (size_t i = 0; i < task->use_count; i++)
        ND_TRY(nd_queue_resolve(task->uses[i].buffer, task->uses[i].mode));
    ND_TRY(nd_queue_free_orphans(rt));
    task->recorder = nd_recorder_of(&rt->engine);
    return nd_task_submit(&rt->engine, task);
}

nd_status nd_queue_watch(nd_array *const *results, size_t count, const nd_array *codes,
                         const nd_check_kind *kind) {
    nd_buffer *buffers[ND_MAX_OPERANDS];
    ND_TRY(nd_queue_resolve(codes->view.buffer, ND_ACCESS_READ));
    for (size_t i = 0; i < count; i++) {
        buffers[i] = results[i]->view.buffer;
        ND_TRY(nd_queue_resolve(buffers[i], ND_ACCESS_READ_WRITE));
    }
    nd_buffer *buffer = codes->view.buffer;
    bool batched = codes->view.shape->rank > 0;
    nd_recorder *recorder = nd_recorder_of(buffer->engine);
    if (!recorder) return nd_failures_watch(buffers, count, buffer, kind, batched);
    ND_TRY(nd_recorder_add_check(recorder, buffer, kind, batched));
    return nd_failures_watch_copy(buffers, count, buffer, kind, batched);
}
