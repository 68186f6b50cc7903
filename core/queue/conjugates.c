#include "conjugates.h"

#include "log.h"

/* Under the queue's lock. */
static const nd_node *pending_conjugation(const nd_buffer *buffer) {
    const nd_node *node = buffer->queued.first_writer;
    return node && node->defines && !node->claimed && !node->next_writer &&
                   node->step.op == ND_OP_CONJ && node->recorder == nd_recorder_of(buffer->engine)
               ? node
               : NULL;
}

/* The view may be the whole result, or any part of one that is laid out as its source is. */
static bool find_source(const nd_node *node, const nd_view *view, nd_view *found) {
    const nd_view *source = &node->step.sources[0].view;
    if (!source->buffer || !nd_is_reachable(source->buffer) ||
        source->shape->dtype != view->shape->dtype ||
        source->shape->size != node->output.shape->size)
        return false;
    const nd_node *writer = source->buffer->queued.last_writer;
    if (writer && writer->sequence > node->sequence) return false;
    if (nd_views_are_same(view, &node->output))
        *found = *source;
    else if (source->shape == node->output.shape)
        *found = (nd_view){source->buffer, view->shape, source->offset + view->offset};
    else
        return false;
    nd_buffer_retain(found->buffer);
    nd_shape_retain(found->shape);
    return true;
}

nd_array *nd_queue_unconjugated(const nd_array *array) {
    if (array->view.buffer->queued.writers == 0) return NULL;
    nd_queue *queue = array->rt->queue;
    nd_view source;
    nd_lock_take(&queue->lock);
    const nd_node *node = pending_conjugation(array->view.buffer);
    bool found = node && find_source(node, &array->view, &source);
    nd_lock_give(&queue->lock);
    return found ? nd_array_read_only(array->rt, source) : NULL;
}

bool nd_queue_is_pending_conjugate(const nd_array *array) {
    nd_queue *queue = array->rt->queue;
    nd_lock_take(&queue->lock);
    bool is_pending = pending_conjugation(array->view.buffer) != NULL;
    nd_lock_give(&queue->lock);
    return is_pending;
}
