#include "advance.h"

#include "tiles.h"

static inline void set_claimed(nd_queue *queue, const nd_group *group, bool leased, bool claimed) {
    for (; group; group = group->stages)
        for (int i = 0; i < group->member_count; i++) group->members[i]->claimed = claimed;
    if (!leased) queue->unleased_claims += claimed ? 1 : -1;
    if (!claimed) nd_signal_all(&queue->unclaimed);
}

static void abandon(nd_queue *queue, nd_node *node) {
    const nd_check_kind kind = {node->step.name, ND_ERROR_OUT_OF_MEMORY,
                                "it ran out of memory when its turn came", NULL};
    nd_failures_set(node->output.buffer, &kind);
    if (node->recorder) node->recorder->incomplete = true;
    nd_node_remove(queue, node);
    queue->abandoned++;
}

/* Fused steps need all their inputs at once, and may fit one by one. Returns whether that is worth
 * trying. Where it cannot help, its failure would name a step that nobody asked to store. */
static bool unfuse(const nd_group *group, const nd_node *root) {
    const nd_buffer *output = group->output.buffer;
    uint64_t limit =
        nd_engine_place(output->engine, nd_work_place(output->engine, output->device))->limit;
    if (output->bytes > limit) return false;
    for (int i = 0; i < group->member_count; i++) {
        const nd_node *member = group->members[i];
        if (member->is_inflated || member->output.buffer->bytes > limit) return false;
    }
    for (int i = 0; i < group->member_count; i++) group->members[i]->stays_alone = true;
    return group->member_count > (root != NULL);
}

/* The shortage may pass, and some steps fit only when fused. */
static void allow_fusion_again(const nd_queue *queue) {
    for (nd_link *link = queue->log.next; link != &queue->log; link = link->next)
        nd_node_of(link)->stays_alone = false;
}

static nd_status settle(nd_queue *queue, const nd_group *group, nd_node *root, nd_need need,
                        nd_status status) {
    if (status == ND_OK) {
        for (; group; group = group->stages)
            for (int i = 0; i < group->member_count; i++)
                group->members[i]->fusions += group->members[i]->fusions < UINT8_MAX;
        if (root) nd_node_remove(queue, root);
        return ND_OK;
    }
    if (status == ND_ERROR_OUT_OF_MEMORY && unfuse(group, root)) {
        status = ND_DECLINED;
    } else if (root && status == ND_ERROR_OUT_OF_MEMORY && need != ND_NEED_RESULT) {
        abandon(queue, root);
        return need == ND_NEED_GONE ? ND_DECLINED : status;
    } else {
        allow_fusion_again(queue);
    }
    if (root) nd_queue_reconsider(queue, root->output.buffer); /* its handles may have gone */
    return status;
}

/* The members stay claimed until the launch is registered. Another thread that needs one, or wants
 * to overwrite what one reads, waits; this thread waits for no other claim meanwhile. Returns
 * ND_DECLINED, with the thread's error as it was, if the group has to be built again. */
static nd_status run_group(nd_queue *queue, nd_group *group, nd_node *root, nd_need need,
                           bool leased) {
    set_claimed(queue, group, leased, true);
    nd_log_defer();
    nd_queue_unlock(queue);
    nd_error error;
    nd_error_save(&error);
    nd_status status = group->stages ? nd_group_launch_tiles(group) : nd_group_launch(group);

    nd_lock_take(&queue->lock);
    set_claimed(queue, group, leased, false);
    status = settle(queue, group, root, need, status);
    if (status == ND_DECLINED) nd_error_restore(&error);
    if (!nd_log_resume_if_empty()) {
        nd_queue_unlock(queue);
        nd_log_resume();
        nd_lock_take(&queue->lock);
    }
    return status;
}

/* A bracket keeps its context while its thread goes on, and that thread may wait for a claim. So
 * while one is open, nobody waits for a context with a claim in hand: the context comes first.
 * Before even that, `likely` is compiled: the group as it stands now, or NULL. */
static nd_status lease_first(nd_queue *queue, const nd_buffer *output, nd_group *likely,
                             nd_lease **lease) {
    nd_engine *engine = output->engine;
    int device = output->device;
    if (likely) nd_group_plan_strides(likely);
    nd_queue_unlock(queue);
    if (likely) nd_group_compile(engine, device, likely);
    nd_status status = nd_lease_take(engine, device, lease);
    nd_lock_take(&queue->lock);
    return status;
}

static nd_status run_with_lease(nd_queue *queue, nd_node *node, nd_need need, nd_group *group) {
    uint64_t sequence = node->sequence;
    nd_lease *lease;
    ND_TRY(nd_fail_in(group->task.name, lease_first(queue, node->output.buffer, group, &lease)));
    nd_status status = ND_DECLINED;
    for (nd_link *link = queue->log.next; link != &queue->log; link = link->next) {
        node = nd_node_of(link);
        if (node->sequence != sequence) continue;
        if (!node->claimed && !nd_group_of_node(queue, node, group))
            status = run_group(queue, group, node, need, true);
        break;
    }
    nd_lease_return(lease);
    return status;
}

nd_status nd_queue_advance(nd_queue *queue, nd_node *node, nd_need need) {
    nd_group group;
    /* Each blocker is earlier in the log than the node it blocks, so this ends. */
    while (!node->claimed) {
        nd_node *blocker = nd_group_of_node(queue, node, &group);
        if (!blocker) {
            nd_status status = queue->open_brackets > 0
                                   ? run_with_lease(queue, node, need, &group)
                                   : run_group(queue, &group, node, need, false);
            return status == ND_DECLINED ? ND_OK : status;
        }
        if (group.blocked_by_reader) need = ND_NEED_GONE;
        node = blocker;
    }
    nd_signal_wait(&queue->unclaimed, &queue->lock);
    return ND_OK;
}

nd_status nd_queue_advance_pass(nd_queue *queue, const nd_pass *pass, uint64_t sequence) {
    nd_lease *lease = NULL;
    nd_group group;
    if (queue->open_brackets > 0) {
        nd_group *likely = nd_group_of_pass(queue, pass, sequence, false, &group) ? NULL : &group;
        ND_TRY(nd_fail_in(pass->name, lease_first(queue, pass->output.buffer, likely, &lease)));
    }
    nd_node *blocker = nd_group_of_pass(queue, pass, sequence, false, &group);
    nd_status status = blocker && blocker->is_cut && pass->kind == ND_KERNEL_REDUCE
                           ? nd_stages_of_pass(queue, pass, sequence, &group, &blocker)
                           : ND_OK;
    if (status == ND_OK)
        status = blocker ? ND_DECLINED : run_group(queue, &group, NULL, ND_NEED_RESULT, lease);
    nd_stages_free(&group);
    if (lease) nd_lease_return(lease);
    if (blocker) ND_TRY(nd_queue_advance(queue, blocker, ND_NEED_RESULT));
    return status;
}

void nd_queue_open_bracket(nd_runtime *rt) {
    nd_queue *queue = rt->queue;
    nd_lock_take(&queue->lock);
    queue->open_brackets++;
    while (queue->unleased_claims > 0) nd_signal_wait(&queue->unclaimed, &queue->lock);
    nd_queue_unlock(queue);
}

void nd_queue_close_bracket(nd_runtime *rt) { rt->queue->open_brackets--; }
