/* test_fastsolve_architectures ARCHITECTURE: that every kernel compiles for one generation of GPU,
 * and fits its shared memory. */
#include "../cuda/services.h"
#include "compiler.h"
#include "kernel_table.h"

#include <elf.h>
#include <stdlib.h>
#include <string.h>

/* The most shared memory for a block, from the CUDA Programming Guide's table of limits. */
static const struct chip {
    int architecture;
    size_t shared_bytes;
} chips[] = {{75, 64 << 10}, {80, 163 << 10}, {89, 99 << 10}, {90, 227 << 10}, {120, 99 << 10}};

/* From sm_90 on, a cubin also counts what the system keeps beyond that limit. */
enum { RESERVED_BYTES = 1 << 10 };

static const nd_dtype dtypes[] = {ND_F32, ND_F64, ND_C64, ND_C128};

/* 0 for the PTX that a toolkit makes for a chip newer than itself. */
static size_t static_shared_bytes(nd_blob image, int architecture) {
    static const char prefix[] = ".nv.shared.nd_";
    if (memcmp(image.data, ELFMAG, SELFMAG) != 0) return 0;
    const char *file = image.data;
    const Elf64_Ehdr *header = image.data;
    const Elf64_Shdr *sections = (const void *)(file + header->e_shoff);
    const char *names = file + sections[header->e_shstrndx].sh_offset;
    for (int i = 0; i < header->e_shnum; i++)
        if (strncmp(names + sections[i].sh_name, prefix, sizeof prefix - 1) == 0)
            return sections[i].sh_size - (architecture >= 90 ? RESERVED_BYTES : 0);
    return 0;
}

/* Returns the static shared memory. */
static size_t require_fits(nd_kernel_name name, struct chip chip) {
    test_services test = make_services();
    nd_compiler compiler;
    nd_kernel_source source;
    nd_blob image = {0};
    require(nd_kernel_source_of(name, &source));
    require_success(nd_compiler_open(&compiler, &test.services));
    require_success(nd_compiler_make(&compiler, &source, chip.architecture, &image));
    size_t fixed = static_shared_bytes(image, chip.architecture);
    require_that(fixed + source.shared_bytes <= chip.shared_bytes,
                 "sm_%d has no room for %zu + %zu bytes of\n%s", chip.architecture, fixed,
                 source.shared_bytes, source.text);
    free(image.data);
    free((void *)source.text);
    nd_compiler_close(&compiler);
    return fixed;
}

/* Of the forms that the launcher would allow on this chip, the one with the most dynamic shared
 * memory. Among equals it is the first variant, which compiles quickest, in a dtype that changes
 * with `turn`. */
static bool choose_hardest(nd_kernel_id id, struct chip chip, size_t turn, nd_kernel_name *chosen) {
    bool found = false;
    for (int variant = 0; variant < ND_MOST_VARIANTS; variant++)
        for (size_t i = 0; i < COUNT(dtypes); i++) {
            nd_kernel_name name = {id, dtypes[(turn + i) % COUNT(dtypes)], variant};
            if (!nd_kernel_exists(name)) continue;
            size_t bytes = nd_kernel_form_of(name).shared_bytes;
            if (bytes > chip.shared_bytes) continue;
            if (!found || bytes > nd_kernel_form_of(*chosen).shared_bytes) *chosen = name;
            found = true;
        }
    return found;
}

static size_t tested; /* its index among the chips */

static void every_kernel_compiles_and_fits(void **state) {
    (void)state;
    for (int id = 0; id < ND_KERNEL_IDS; id++) {
        nd_kernel_name name;
        if (choose_hardest((nd_kernel_id)id, chips[tested], tested + (size_t)id, &name))
            require_fits(name, chips[tested]);
        else
            require_that(chips[tested].architecture != 90, "kernel %d fits no chip", id);
    }
}

/* It has two tiles of 32 x 33 and two lines of 32, in c128. */
static void the_most_static_shared_memory_fits(void **state) {
    (void)state;
    nd_kernel_name name = {ND_KERNEL_FIT, ND_C128, nd_padded_variant(32)};
    size_t bytes = require_fits(name, chips[tested]);
    if (chips[tested].architecture <= 90) assert_int_equal(bytes, 2 * 34 * 32 * 16);
}

int main(int argc, char **argv) {
    long architecture = argc == 2 ? strtol(argv[1], NULL, 10) : 0;
    while (chips[tested].architecture != architecture)
        if (++tested == COUNT(chips)) return 2;
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_kernel_compiles_and_fits),
        cmocka_unit_test(the_most_static_shared_memory_fits),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
