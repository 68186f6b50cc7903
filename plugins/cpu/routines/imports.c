#include "imports.h"

#include <link.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

typedef struct search {
    uintptr_t member;
    const char *name;
    nd_host_function replacement; /* or NULL */
    int entries;
    uintptr_t *entry;
    bool is_replaced;
} search;

/* NOLINTBEGIN(performance-no-int-to-ptr): the loader's tables hold addresses as integers */

static const ElfW(Phdr) *
    segment_at(const struct dl_phdr_info *library, unsigned type, uintptr_t address) {
    for (const ElfW(Phdr) *each = library->dlpi_phdr;
         each < library->dlpi_phdr + library->dlpi_phnum; each++)
        if (each->p_type == type &&
            (!address || address - library->dlpi_addr - each->p_vaddr < each->p_memsz))
            return each;
    return NULL;
}

static uintptr_t dynamic_value(const struct dl_phdr_info *library, int tag) {
    const ElfW(Phdr) *segment = segment_at(library, PT_DYNAMIC, 0);
    if (!segment) return 0;
    const ElfW(Dyn) *entry = (const ElfW(Dyn) *)(library->dlpi_addr + segment->p_vaddr);
    while (entry->d_tag != DT_NULL && entry->d_tag != tag) entry++;
    return entry->d_tag == tag ? entry->d_un.d_val : 0;
}

/* glibc's loader has added the library's address to these, and musl's has not. */
static const void *dynamic_table(const struct dl_phdr_info *library, int tag) {
    uintptr_t value = dynamic_value(library, tag);
    return (const void *)(value && value < library->dlpi_addr ? value + library->dlpi_addr : value);
}

static void search_table(const struct dl_phdr_info *library, int tag, int size_tag, search *self) {
    const ElfW(Rela) *table = dynamic_table(library, tag);
    const ElfW(Sym) *symbols = dynamic_table(library, DT_SYMTAB);
    const char *names = dynamic_table(library, DT_STRTAB);
    size_t count = table && symbols && names ? dynamic_value(library, size_tag) / sizeof *table : 0;
    for (size_t i = 0; i < count; i++) {
        size_t symbol = ELF64_R_SYM(table[i].r_info);
        if (!symbol || strcmp(names + symbols[symbol].st_name, self->name) != 0) continue;
        self->entry = (uintptr_t *)(library->dlpi_addr + table[i].r_offset);
        self->entries++;
    }
}

/* An entry that is not bound yet points into the library too. The loader makes read-only the whole
 * pages of the RELRO segment, and the last part of a page stays writable. */
static bool replace(const struct dl_phdr_info *library, const search *self) {
    uintptr_t old = __atomic_load_n(self->entry, __ATOMIC_RELAXED);
    if (!old || !segment_at(library, PT_LOAD, old)) return false;
    uintptr_t page_bytes = (uintptr_t)sysconf(_SC_PAGESIZE);
    uintptr_t page = (uintptr_t)self->entry & -page_bytes;
    bool is_protected = segment_at(library, PT_GNU_RELRO, page + page_bytes - 1);
    if (is_protected && mprotect((void *)page, page_bytes, PROT_READ | PROT_WRITE) != 0)
        return false;
    __atomic_store_n(self->entry, (uintptr_t)self->replacement, __ATOMIC_RELEASE);
    if (is_protected) mprotect((void *)page, page_bytes, PROT_READ);
    return true;
}

/* NOLINTEND(performance-no-int-to-ptr) */

static int visit(struct dl_phdr_info *library, size_t size, void *argument) {
    (void)size;
    search *self = argument;
    if (!segment_at(library, PT_LOAD, self->member)) return 0;
    search_table(library, DT_RELA, DT_RELASZ, self);
    if (dynamic_value(library, DT_PLTREL) == DT_RELA)
        search_table(library, DT_JMPREL, DT_PLTRELSZ, self);
    self->is_replaced = self->replacement && self->entries == 1 && replace(library, self);
    return 1;
}

bool nd_library_imports(nd_host_function member, const char *name) {
    search self = {.member = (uintptr_t)member, .name = name};
    dl_iterate_phdr(visit, &self);
    return self.entries > 0;
}

bool nd_library_redirect(nd_host_function member, const char *name, nd_host_function replacement) {
    search self = {(uintptr_t)member, name, .replacement = replacement};
    dl_iterate_phdr(visit, &self);
    return self.is_replaced;
}
