/* The set of address ranges behind wraps, against a plain list. */
#include "harness.h"
#include "interval_tree.h"

static void it_agrees_with_a_list(void **state) {
    (void)state;
    enum { NODES = 200 };
    nd_interval nodes[NODES], *root = NULL;
    bool listed[NODES] = {false};
    uint64_t seed = 1;
    for (int turn = 0; turn < 20000; turn++) {
        int64_t i = random_below(&seed, NODES);
        if (!listed[i]) {
            nodes[i].start = (uintptr_t)random_below(&seed, 2000);
            nodes[i].end = nodes[i].start + 1 + (uintptr_t)random_below(&seed, i == 0 ? 900 : 12);
        }
        bool meets = false;
        for (int k = 0; k < NODES; k++)
            meets |= k != i && listed[k] && nodes[k].start < nodes[i].end &&
                     nodes[i].start < nodes[k].end;
        assert_int_equal(nd_intervals_meet(root, &nodes[i]), meets);
        root = listed[i] ? nd_intervals_remove(root, &nodes[i]) : nd_intervals_add(root, &nodes[i]);
        listed[i] = !listed[i];
    }
}

static int height_of(const nd_interval *root) {
    if (!root) return 0;
    int left = height_of(root->left), right = height_of(root->right);
    return 1 + (left > right ? left : right);
}

static void it_stays_shallow_for_ranges_in_order_and_for_equal_ones(void **state) {
    (void)state;
    static nd_interval nodes[40000];
    for (uintptr_t step = 0; step <= 8; step += 8) {
        nd_interval *root = NULL;
        for (uintptr_t i = 0; i < COUNT(nodes); i++) {
            nodes[i] = (nd_interval){.start = i * step, .end = i * step + 8};
            root = nd_intervals_add(root, &nodes[i]);
        }
        assert_in_range(height_of(root), 16, 80);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(it_agrees_with_a_list),
        cmocka_unit_test(it_stays_shallow_for_ranges_in_order_and_for_equal_ones),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
