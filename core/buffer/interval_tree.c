#include "interval_tree.h"

#include <stddef.h>

/* SplitMix64's mixer: nodes that are allocated in turn get priorities that look random. */
static uint64_t priority_of(const nd_interval *node) {
    uint64_t bits = (uintptr_t)node;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9U;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111ebU;
    return bits ^ bits >> 31;
}

/* Equal ranges are ordered by where their nodes lie. */
static bool precedes(const nd_interval *a, const nd_interval *b) {
    return a->start != b->start ? a->start < b->start : (uintptr_t)a < (uintptr_t)b;
}

static nd_interval *updated(nd_interval *node) {
    uintptr_t highest = node->end;
    if (node->left && node->left->highest_end > highest) highest = node->left->highest_end;
    if (node->right && node->right->highest_end > highest) highest = node->right->highest_end;
    node->highest_end = highest;
    return node;
}

static void split(nd_interval *root, const nd_interval *at, nd_interval **before,
                  nd_interval **after) {
    if (!root) {
        *before = *after = NULL;
    } else if (precedes(root, at)) {
        split(root->right, at, &root->right, after);
        *before = updated(root);
    } else {
        split(root->left, at, before, &root->left);
        *after = updated(root);
    }
}

static nd_interval *join(nd_interval *before, nd_interval *after) {
    if (!before || !after) return before ? before : after;
    if (priority_of(before) > priority_of(after)) {
        before->right = join(before->right, after);
        return updated(before);
    }
    after->left = join(before, after->left);
    return updated(after);
}

nd_interval *nd_intervals_add(nd_interval *root, nd_interval *node) {
    if (!root || priority_of(node) > priority_of(root)) {
        split(root, node, &node->left, &node->right);
        return updated(node);
    }
    nd_interval **child = precedes(node, root) ? &root->left : &root->right;
    *child = nd_intervals_add(*child, node);
    return updated(root);
}

nd_interval *nd_intervals_remove(nd_interval *root, const nd_interval *node) {
    if (root == node) return join(root->left, root->right);
    nd_interval **child = precedes(node, root) ? &root->left : &root->right;
    *child = nd_intervals_remove(*child, node);
    return updated(root);
}

bool nd_intervals_meet(const nd_interval *root, const nd_interval *node) {
    if (!root || root->highest_end <= node->start) return false;
    if (root->start >= node->end) return nd_intervals_meet(root->left, node);
    if (root != node && root->end > node->start) return true;
    return nd_intervals_meet(root->left, node) || nd_intervals_meet(root->right, node);
}
