#include "group.h"

enum { MOST_REPEATS = 8 };

typedef struct builder {
    const nd_queue *queue;
    nd_group *group;
    uint64_t visit;
    const nd_node *root; /* NULL for a pass */
    nd_node *blocker;
    bool reduces, in_tiles;
    bool overlaps_target; /* an input has the output's elements at other points */
} builder;

/* A value of the program, and whether it depends on the buffer that the group writes. */
typedef struct value {
    int index;
    bool reads_target;
} value;

static int emit(builder *self, nd_op op, nd_dtype dtype, int a, int b, int c) {
    nd_kernel_call *call = &self->group->call;
    call->instructions[call->instruction_count] =
        (nd_instruction){(uint8_t)op, (uint8_t)dtype, {(uint8_t)a, (uint8_t)b, (uint8_t)c}};
    return call->instruction_count++;
}

static int cast(builder *self, int index, nd_dtype dtype) {
    if (self->group->call.instructions[index].dtype == dtype) return index;
    return emit(self, ND_OP_CAST, dtype, index, 0, 0);
}

static int add_input(builder *self, const nd_view *view, bool gathered) {
    nd_group *group = self->group;
    if (view->buffer == group->output.buffer)
        self->overlaps_target |= gathered || (!nd_views_are_same(view, &group->output) &&
                                              nd_views_may_overlap(view, &group->output));
    group->inputs[group->call.input_count] = *view;
    group->gathered |= (uint32_t)gathered << group->call.input_count;
    return group->call.input_count++;
}

/* A kernel counts from its tile's first point. The room for this is that of a second expression. */
ND_RARE static int index_from_origin(builder *self, const nd_view *view) {
    nd_kernel_call *call = &self->group->call;
    int input = add_input(self, view, false), origin = call->scalar_count++;
    self->group->origins[input] = (uint8_t)origin;
    call->scalars[origin] = (nd_element){0};
    int index = emit(self, ND_OP_INDEX, ND_I64, input, 0, 0);
    return emit(self, ND_OP_ADD, ND_I64, index, emit(self, ND_OP_SCALAR, ND_I64, origin, 0, 0), 0);
}

static inline int load(builder *self, const nd_view *view) {
    const nd_kernel_call *call = &self->group->call;
    if (self->in_tiles && !view->buffer) return index_from_origin(self, view);
    nd_op op = view->buffer ? ND_OP_LOAD : ND_OP_INDEX;
    for (int i = 0; i < call->instruction_count; i++)
        if (call->instructions[i].op == op &&
            nd_views_are_same(&self->group->inputs[call->instructions[i].args[0]], view))
            return i;
    return emit(self, op, view->buffer ? view->shape->dtype : ND_I64, add_input(self, view, false),
                0, 0);
}

/* The first pending write that a step at `sequence` has to see. */
static nd_node *pending_writer(const nd_view *view, uint64_t sequence) {
    nd_node *writer = view->buffer ? view->buffer->queued.first_writer : NULL;
    return writer && writer->sequence < sequence ? writer : NULL;
}

/* Reducing an inflated step again is better than storing it, until that has happened often and
 * there is plenty of room. */
static bool is_worth_repeating(const builder *self, const nd_node *node) {
    return node->is_inflated && self->reduces &&
           (node->fusions < MOST_REPEATS ||
            node->output.buffer->bytes > self->queue->max_orphan_bytes);
}

static bool can_fuse(const builder *self, const nd_node *writer, const nd_view *view,
                     uint64_t sequence) {
    if (!writer->defines || writer->claimed || writer->stays_alone) return false;
    if (!nd_views_are_same(view, &writer->output)) return false;
    if (writer->recorder != self->group->task.recorder) return false;
    if (writer->next_writer && writer->next_writer->sequence < sequence) return false;
    if (nd_node_is_fill(writer) || writer->visit == self->visit) return true;
    /* Neither at every point that it is broadcast to, nor again for each later reader: a result
     * that is wanted a second time is stored, with its own inputs fused in. */
    if (view->shape->size != self->group->space->size) return false;
    return !writer->fusions || (self->root && self->root->fusions) ||
           is_worth_repeating(self, writer);
}

static value lower_node(builder *self, nd_node *node);

static value lower_source(builder *self, const nd_source *source, uint64_t sequence) {
    const nd_view *view = &source->view;
    nd_kernel_call *call = &self->group->call;
    nd_node *writer = pending_writer(view, sequence);
    value result = {0, view->buffer == self->group->output.buffer};
    if (!view->shape) {
        call->scalars[call->scalar_count] = source->scalar;
        result.index = emit(self, ND_OP_SCALAR, source->dtype, call->scalar_count++, 0, 0);
    } else if (!writer) {
        result.index = load(self, view);
    } else if (view->buffer == self->group->output.buffer || (writer->is_cut && !self->in_tiles) ||
               !can_fuse(self, writer, view, sequence)) {
        self->blocker = writer;
    } else if (writer->is_cut) {
        result.index = load(self, view);
        self->group->staged |= 1U << call->instructions[result.index].args[0];
    } else {
        result = lower_node(self, writer);
        writer->group_reads++;
    }
    if (!self->blocker) result.index = cast(self, result.index, source->cast_to);
    return result;
}

static value lower_node(builder *self, nd_node *node) {
    if (node->visit == self->visit) return (value){node->value, node->reads_target};
    const nd_step *step = &node->step;
    int args[3] = {0};
    bool reads_target = false;
    for (int i = 0; i < step->source_count && !self->blocker; i++) {
        const nd_source *source = &step->sources[i];
        if (step->op == ND_OP_GATHER && i == 0) {
            self->blocker = pending_writer(&source->view, node->sequence);
            args[i] = add_input(self, &source->view, true);
            reads_target = source->view.buffer == self->group->output.buffer;
        } else {
            value arg = lower_source(self, source, node->sequence);
            args[i] = arg.index;
            reads_target |= arg.reads_target;
        }
    }
    if (self->blocker) return (value){0};
    bool passes_on = step->op == ND_OP_CAST || step->op == ND_OP_INDEX;
    int index = passes_on ? args[0] : emit(self, step->op, step->dtype, args[0], args[1], args[2]);
    node->visit = self->visit;
    node->value = cast(self, index, node->output.shape->dtype);
    node->reads_target = reads_target;
    node->group_reads = 0;
    self->group->members[self->group->member_count++] = node;
    return (value){node->value, reads_target};
}

static builder begin(nd_queue *queue, nd_group *group, const nd_view *output,
                     const nd_shape *space) {
    group->space = space;
    group->output = *output;
    group->axes = group->gathered = group->staged = 0;
    group->stages = NULL;
    group->member_count = 0;
    nd_kernel_call *call = &group->call;
    call->size = sizeof *call;
    call->kind = ND_KERNEL_MAP;
    call->reduction = ND_REDUCE_NONE;
    call->sum = (nd_sum_form){0};
    call->instruction_count = call->input_count = call->scalar_count = call->scatter_offset = 0;
    return (builder){.queue = queue, .group = group, .visit = ++queue->last_visit};
}

/* Whatever was asked for before an assignment must not see it. A member is exempt only if nothing
 * outside the group could ever read it. */
static nd_node *find_earlier_reader(const nd_queue *queue, const builder *self) {
    const nd_group *group = self->group;
    const nd_buffer *target = group->output.buffer;
    int group_reads = 0;
    for (int i = group->member_count - 1; i >= 0; i--) {
        nd_node *member = group->members[i];
        const nd_buffer *result = member->output.buffer;
        bool wanted = nd_is_reachable(result) || member->next_writer ||
                      result->queued.readers > member->group_reads;
        if (member != self->root && member->reads_target && (wanted || self->overlaps_target))
            return member;
        for (int k = 0; k < member->step.source_count; k++)
            group_reads += member->step.sources[k].view.buffer == target;
    }
    if (group_reads == target->queued.readers) return NULL;
    for (nd_link *link = queue->log.next; link != &self->root->link; link = link->next) {
        nd_node *node = nd_node_of(link);
        if (node->visit != self->visit && nd_node_reads(node, target)) return node;
    }
    return NULL;
}

nd_node *nd_group_of_node(nd_queue *queue, nd_node *root, nd_group *group) {
    nd_node *first = root->output.buffer->queued.first_writer;
    group->blocked_by_reader = false;
    if (first != root) return first;
    builder self = begin(queue, group, &root->output, root->output.shape);
    self.root = root;
    group->task.name = root->step.name;
    group->task.recorder = root->recorder;
    group->call.result = lower_node(&self, root).index;
    if (self.blocker || root->defines) return self.blocker;
    group->blocked_by_reader = true;
    return find_earlier_reader(queue, &self);
}

nd_node *nd_group_of_pass(nd_queue *queue, const nd_pass *pass, uint64_t sequence, bool in_tiles,
                          nd_group *group) {
    builder self = begin(queue, group, &pass->output, pass->space);
    self.reduces = pass->kind == ND_KERNEL_REDUCE;
    self.in_tiles = in_tiles;
    group->task.name = pass->name;
    group->task.recorder = nd_recorder_of(pass->output.buffer->engine);
    group->axes = pass->axes;
    group->call.kind = pass->kind;
    group->call.reduction = pass->reduction;
    group->call.sum = pass->sum;
    group->call.result = lower_source(&self, &pass->value, sequence + 1).index;
    if (pass->kind == ND_KERNEL_SCATTER && !self.blocker)
        group->call.scatter_offset = lower_source(&self, &pass->offsets, sequence + 1).index;
    return self.blocker;
}

nd_node *nd_group_of_cut(nd_queue *queue, nd_node *cut, const nd_pass *pass, nd_group *group) {
    builder self = begin(queue, group, &cut->output, pass->space);
    self.reduces = self.in_tiles = true;
    group->task.name = cut->step.name;
    group->task.recorder = cut->recorder;
    group->call.result = lower_node(&self, cut).index;
    return self.blocker;
}
