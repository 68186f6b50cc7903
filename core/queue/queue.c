/* Adding steps to the log, within its bounds. */
#include "advance.h"
#include "external.h"
#include "group.h"

#include <stdlib.h>

/* Inflated steps count only towards the second length. */
enum { MAX_LOG_LENGTH = 256, MAX_INFLATED_LOG_LENGTH = 2048 };

/* An inflated step has this many times the elements of each array that it is computed from. */
enum { INFLATION = 16, LEAST_INFLATED_SIZE = 1 << 20 };

static void release_buffer(nd_buffer *buffer) {
    if (!nd_is_queued(buffer)) {
        nd_buffer_release(buffer);
        return;
    }
    if (nd_buffer_release_unless(buffer, 2)) return;
    nd_queue *queue = ((nd_runtime *)buffer->engine)->queue;
    nd_lock_take(&queue->lock);
    bool queued = nd_is_queued(buffer);
    if (queued) {
        buffer->references--;
        nd_queue_reconsider(queue, buffer);
    }
    nd_queue_unlock(queue);
    if (!queued) nd_buffer_release(buffer);
}

nd_status nd_queue_create(nd_runtime *rt) {
    nd_option_value fuse = {.size = sizeof fuse};
    ND_TRY(nd_config_get(rt->config, "kernels.fuse", &fuse));
    nd_option_value check_finite = {.size = sizeof check_finite};
    ND_TRY(nd_config_get(rt->config, "kernels.check_finite", &check_finite));
    nd_queue *queue = malloc(sizeof *queue);
    if (!queue) return nd_fail_no_memory();
    *queue = (nd_queue){.fuses = fuse.integer,
                        .checks_finite = check_finite.integer,
                        .max_orphan_bytes = nd_engine_place(&rt->engine, 0)->limit / 8};
    size_t part_of_limit = queue->max_orphan_bytes / 32;
    queue->least_inflated_size =
        part_of_limit < LEAST_INFLATED_SIZE ? (int64_t)part_of_limit : LEAST_INFLATED_SIZE;
    nd_list_init(&queue->log);
    rt->queue = queue;
    rt->release_buffer = release_buffer;
    return ND_OK;
}

void nd_queue_destroy(nd_runtime *rt) {
    for (nd_node *node = rt->queue ? rt->queue->spare : NULL, *next; node; node = next) {
        next = node->next_writer;
        free(node);
    }
    free(rt->queue);
}

void nd_queue_clear(nd_runtime *rt) {
    nd_queue *queue = rt->queue;
    nd_lock_take(&queue->lock);
    while (!nd_list_empty(&queue->log)) nd_node_remove(queue, nd_node_of(queue->log.next));
    nd_queue_unlock(queue);
}

/* The pending step that may be fused in, where the view is read at `size` points. */
static inline nd_node *definition_of(const nd_view *view, int64_t size) {
    nd_node *writer = view->buffer ? view->buffer->queued.first_writer : NULL;
    return writer && writer->defines && nd_views_are_same(view, &writer->output) &&
                   (view->shape->size == size || nd_node_is_fill(writer))
               ? writer
               : NULL;
}

/* Sets `heaviest` to a pending input to leave out if the step is too large for one kernel. */
static nd_weight weigh(const nd_view *output, const nd_step *step, nd_node **heaviest) {
    nd_weight total = {.instructions = 1 + (step->dtype != output->shape->dtype)};
    *heaviest = NULL;
    const nd_node *previous = NULL;
    for (int i = 0; i < step->source_count; i++) {
        const nd_source *source = &step->sources[i];
        nd_node *definition = definition_of(&source->view, output->shape->size);
        bool is_scalar = !source->view.shape;
        total.instructions += source->dtype != source->cast_to;
        if (!definition || definition->is_cut) {
            total.instructions++;
            total.inputs += !is_scalar;
            total.scalars += is_scalar;
            total.has_cuts |= definition != NULL;
        } else if (definition != previous || step->op == ND_OP_GATHER) {
            const nd_weight *own = &definition->weight;
            total.instructions += own->instructions;
            total.inputs += own->inputs == 0 ? 1 : own->inputs; /* it may be run first */
            total.scalars += own->scalars;
            total.has_cuts |= own->has_cuts;
            if (!*heaviest || own->instructions > (*heaviest)->weight.instructions)
                *heaviest = definition;
        }
        previous = definition;
    }
    if (total.instructions <= ND_MAX_FUSED_INSTRUCTIONS && total.inputs <= ND_MAX_FUSED_INPUTS &&
        total.scalars <= ND_MAX_FUSED_SCALARS)
        *heaviest = NULL;
    return total;
}

static bool is_inflated(const nd_queue *queue, const nd_view *output, const nd_step *step) {
    int64_t size = output->shape->size;
    if (size < queue->least_inflated_size || step->op == ND_OP_GATHER) return false;
    bool spreads = false;
    for (int i = 0; i < step->source_count; i++) {
        const nd_shape *shape = step->sources[i].view.shape;
        const nd_node *definition = definition_of(&step->sources[i].view, size);
        if (!shape || (definition && nd_node_is_fill(definition))) continue;
        bool is_small = shape->size <= size / INFLATION ||
                        shape->max_offset - shape->min_offset < size / INFLATION;
        if (!is_small && !(definition && definition->is_inflated)) return false;
        spreads = true;
    }
    return spreads;
}

bool nd_queue_inflates(const nd_runtime *rt, int64_t input_size, double size) {
    return size >= (double)rt->queue->least_inflated_size && (double)input_size * INFLATION <= size;
}

bool nd_queue_needs_tiles(const nd_view *view) {
    if (view->buffer->queued.writers == 0) return false;
    nd_queue *queue = ((nd_runtime *)view->buffer->engine)->queue;
    nd_lock_take(&queue->lock);
    const nd_node *definition = definition_of(view, view->shape->size);
    bool has_cuts = definition && (definition->is_cut || definition->weight.has_cuts);
    nd_lock_give(&queue->lock);
    return has_cuts;
}

/* The step to run if the log is full, or NULL. */
static nd_node *find_overdue(const nd_queue *queue) {
    if (queue->length < MAX_LOG_LENGTH) return NULL;
    nd_node *oldest = nd_node_of(queue->log.next);
    if (queue->length >= MAX_INFLATED_LOG_LENGTH) return nd_first_wanted(queue, oldest);
    if (queue->length - queue->inflated_count < MAX_LOG_LENGTH) return NULL;
    while (oldest->is_inflated) oldest = nd_node_of(oldest->link.next);
    nd_node *wanted = nd_first_wanted(queue, oldest);
    return wanted->is_inflated ? oldest : wanted;
}

static nd_status append(nd_queue *queue, const nd_view *output, const nd_step *step, bool defines) {
    nd_recorder *recorder = nd_recorder_of(output->buffer->engine);
    /* A definition may yet be fused into work on the recording's device. */
    if (recorder && !defines) ND_TRY(nd_recorder_use_device(recorder, output->buffer->device));
    for (;;) {
        nd_node *heaviest, *overdue;
        nd_weight weight = weigh(output, step, &heaviest);
        if (heaviest && heaviest->is_inflated) {
            heaviest->is_cut = true;
        } else if (heaviest) {
            ND_TRY(nd_queue_advance(queue, heaviest, ND_NEED_RESULT));
        } else if ((overdue = find_overdue(queue))) {
            ND_TRY(nd_queue_advance(queue, overdue, ND_NEED_GONE));
        } else {
            nd_node *node = nd_node_append(queue, output, step);
            if (!node) return nd_fail_no_memory();
            node->weight = weight;
            node->defines = defines;
            node->is_inflated = defines && is_inflated(queue, output, step);
            queue->inflated_count += node->is_inflated;
            node->recorder = recorder;
            return ND_OK;
        }
    }
}

/* Such a step makes no NaN, and reading or writing a strided view takes one. */
static bool only_moves(const nd_view *output, const nd_step *step) {
    nd_dtype dtype = output->shape->dtype;
    return (step->op == ND_OP_CAST || step->op == ND_OP_GATHER) && step->sources[0].view.shape &&
           nd_dtype_promote(step->sources[0].dtype, dtype) == dtype;
}

/* A definition that fails is released with its array. An assignment is in the log for good, so its
 * call has succeeded: it fails again for whoever needs it. */
static nd_status run_at_once(const nd_view *output, const nd_step *step, bool defines) {
    nd_error error;
    nd_error_save(&error);
    nd_status status = nd_queue_resolve(output->buffer, ND_ACCESS_READ);
    if (status == ND_OK && !only_moves(output, step))
        status = nd_queue_check_finite(step->name, output);
    if (defines || status == ND_OK) return status;
    nd_error_restore(&error);
    return ND_OK;
}

static bool touches_external(const nd_view *output, const nd_step *step) {
    for (int i = 0; i < step->source_count; i++) {
        const nd_buffer *buffer = step->sources[i].view.buffer;
        if (buffer && nd_buffer_is_external(buffer)) return true;
    }
    return nd_buffer_is_external(output->buffer);
}

/* Takes a step out of the log, wherever it is among its buffer's writers. */
static void withdraw(nd_queue *queue, nd_buffer *buffer, uint64_t sequence) {
    for (;;) {
        nd_node *before = NULL, *node = buffer->queued.first_writer;
        for (; node && node->sequence != sequence; node = node->next_writer) before = node;
        if (!node) return;
        if (node->claimed) {
            nd_signal_wait(&queue->unclaimed, &queue->lock);
            continue;
        }
        if (before) {
            before->next_writer = node->next_writer;
            if (!before->next_writer) buffer->queued.last_writer = before;
            node->next_writer = buffer->queued.first_writer;
            buffer->queued.first_writer = node;
        }
        nd_node_remove(queue, node);
        return;
    }
}

/* Others may change shared memory once the call has returned, so the step runs now or never. */
static nd_status run_or_withdraw(nd_queue *queue, nd_buffer *output, uint64_t sequence) {
    nd_status status = nd_queue_resolve(output, ND_ACCESS_READ);
    if (status == ND_OK) return status;
    nd_lock_take(&queue->lock);
    withdraw(queue, output, sequence);
    nd_queue_unlock(queue);
    return status;
}

static nd_status enqueue(const nd_view *output, const nd_step *step, bool defines) {
    if (output->shape->size == 0) return ND_OK;
    nd_queue *queue = ((nd_runtime *)output->buffer->engine)->queue;
    nd_status status = nd_buffer_check_brackets(output->buffer, ND_ACCESS_WRITE);
    for (int i = 0; i < step->source_count && status == ND_OK; i++)
        if (step->sources[i].view.buffer)
            status = nd_buffer_check_brackets(step->sources[i].view.buffer, ND_ACCESS_READ);
    if (status == ND_OK) {
        nd_lock_take(&queue->lock);
        status = append(queue, output, step, defines);
        uint64_t sequence = queue->last_sequence;
        nd_queue_unlock(queue);
        if (status == ND_OK && touches_external(output, step))
            status = run_or_withdraw(queue, output->buffer, sequence);
    }
    if (status == ND_OK && (!queue->fuses || queue->checks_finite))
        status = run_at_once(output, step, defines);
    return nd_fail_in(step->name, status);
}

nd_array *nd_queue_define(nd_runtime *rt, const nd_step *step, const nd_shape *shape, int device) {
    nd_array *array = nd_result_of(step->name, nd_array_create(rt, shape, device));
    return array ? nd_result_if(enqueue(&array->view, step, true), array) : NULL;
}

nd_status nd_queue_assign(const nd_view *target, const nd_step *step) {
    return enqueue(target, step, false);
}
