/* The cpu device's memory. */
#include "cpu_device.h"
#include "rig.h"

#include <stdlib.h>
#include <string.h>

static void blocks_are_aligned_and_pages_come_back_empty(void **state) {
    (void)state;
    const nd_device_vtable *device = nd_cpu_device.vtable;
    nd_services services = {.size = sizeof services};
    nd_device_info info = {.size = sizeof info};
    void *cpu, *data;
    require(nd_cpu_device.open(&services, &cpu) == ND_OK);
    require(device->describe(cpu, ND_HOST, &info) == ND_OK && info.total_bytes > 0);
    size_t page = info.page_bytes;
    for (size_t bytes = page - 1; bytes <= page + 1; bytes++) {
        require(device->allocate(cpu, ND_HOST, bytes, &data) == ND_OK);
        assert_int_equal((uintptr_t)data % ND_BLOCK_ALIGNMENT, 0);
        memset(data, 1, bytes);
        device->free(cpu, ND_HOST, data, bytes);
    }
    require(device->range_reserve(cpu, ND_HOST, 4 * page, &data) == ND_OK);
    char *second = (char *)data + page;
    for (int round = 0; round < 2; round++) {
        require(device->pages_map(cpu, ND_HOST, second, page) == ND_OK);
        assert_int_equal(second[page - 1], 0);
        second[page - 1] = 1;
        device->pages_unmap(cpu, ND_HOST, second, page);
    }
    device->range_release(cpu, ND_HOST, data, 4 * page);
    nd_cpu_device.close(cpu);
}

int run_device_tests(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(blocks_are_aligned_and_pages_come_back_empty),
    };
    return cmocka_run_group_tests_name("device", tests, NULL, NULL);
}
