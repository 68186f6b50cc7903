#include "log.h"

#include <stdlib.h>
#include <string.h>

/* The counts change only under the lock; they are atomic for those who peek without it. */
static void adjust(atomic_int *count, int change) {
    int before = atomic_load_explicit(count, memory_order_relaxed);
    atomic_store_explicit(count, before + change, memory_order_release);
}

static void add_mention(nd_buffer *buffer, atomic_int *count) {
    if (!nd_is_queued(buffer)) nd_buffer_retain(buffer);
    adjust(count, 1);
}

/* The output's reference to its shape serves the sources that have the same. */
static bool has_own_shape(const nd_node *node, const nd_view *view) {
    return view->shape && view->shape != node->output.shape;
}

nd_node *nd_node_append(nd_queue *queue, const nd_view *output, const nd_step *step) {
    nd_node *node = queue->spare ? queue->spare : malloc(sizeof *node);
    if (!node) return NULL;
    if (node == queue->spare) queue->spare = node->next_writer;
    memset(node, 0, offsetof(nd_node, step));
    memcpy(&node->step, step,
           offsetof(nd_step, sources) + (size_t)step->source_count * sizeof(nd_source));
    node->sequence = ++queue->last_sequence;
    node->output = *output;
    nd_shape_retain(output->shape);
    nd_buffer *buffer = output->buffer;
    *(buffer->queued.last_writer ? &buffer->queued.last_writer->next_writer
                                 : &buffer->queued.first_writer) = node;
    buffer->queued.last_writer = node;
    add_mention(buffer, &buffer->queued.writers);
    for (int i = 0; i < step->source_count; i++) {
        const nd_view *view = &step->sources[i].view;
        if (has_own_shape(node, view)) nd_shape_retain(view->shape);
        if (view->buffer) add_mention(view->buffer, &view->buffer->queued.readers);
    }
    nd_list_append(&queue->log, &node->link);
    queue->length++;
    return node;
}

bool nd_node_reads(const nd_node *node, const nd_buffer *buffer) {
    for (int i = 0; i < node->step.source_count; i++)
        if (node->step.sources[i].view.buffer == buffer) return true;
    return false;
}

nd_node *nd_first_wanted(const nd_queue *queue, nd_node *node) {
    for (nd_link *link = node->link.next; link != &queue->log; link = link->next) {
        if (!node->defines || nd_is_reachable(node->output.buffer)) break;
        if (nd_node_reads(nd_node_of(link), node->output.buffer)) node = nd_node_of(link);
    }
    return node;
}

static void set_orphaned(nd_queue *queue, nd_buffer *buffer, bool orphaned) {
    if (buffer->queued.orphaned == orphaned) return;
    buffer->queued.orphaned = orphaned;
    queue->orphan_bytes += orphaned ? buffer->bytes : -buffer->bytes;
}

void nd_queue_reconsider(nd_queue *queue, nd_buffer *buffer) {
    nd_node *writer = buffer->queued.first_writer;
    if (!nd_is_queued(buffer)) {
        set_orphaned(queue, buffer, false);
        if (nd_buffer_release_unless(buffer, 1)) return;
        buffer->queued.next_dropped = queue->dropped;
        queue->dropped = buffer;
    } else if (nd_is_reachable(buffer)) {
        return;
    } else if (buffer->queued.readers > 0) {
        set_orphaned(queue, buffer, !writer || !writer->defines);
    } else if (writer && !writer->claimed) {
        nd_node_remove(queue, writer);
    }
}

/* This recurses through what only the node needed, no deeper than the log is long. */
void nd_node_remove(nd_queue *queue, nd_node *node) {
    nd_buffer *buffer = node->output.buffer;
    buffer->queued.first_writer = node->next_writer;
    if (!node->next_writer) buffer->queued.last_writer = NULL;
    nd_list_remove(&node->link);
    queue->length--;
    queue->inflated_count -= node->is_inflated;
    for (int i = 0; i < node->step.source_count; i++) {
        const nd_view *view = &node->step.sources[i].view;
        if (has_own_shape(node, view)) nd_shape_release(view->shape);
        if (!view->buffer) continue;
        adjust(&view->buffer->queued.readers, -1);
        nd_queue_reconsider(queue, view->buffer);
    }
    nd_shape_release(node->output.shape);
    node->next_writer = queue->spare;
    queue->spare = node;
    adjust(&buffer->queued.writers, -1);
    nd_queue_reconsider(queue, buffer);
}

void nd_queue_unlock(nd_queue *queue) {
    nd_buffer *buffer = queue->dropped;
    queue->dropped = NULL;
    nd_lock_give(&queue->lock);
    for (nd_buffer *next; buffer; buffer = next) {
        next = buffer->queued.next_dropped;
        nd_buffer_release(buffer);
    }
}
