/* auditwheel carries only libraries that are linked. This one links those of the optional file
 * formats, and the core opens it in their place. */
#include <stddef.h>
#if HAS_ZIP
#include <zip.h>
#endif
#if HAS_CSV
#include <csv.h>
#endif

typedef void (*function)(void);

__attribute__((visibility("default"))) const function nd_linked_functions[] = {
#if HAS_ZIP
    (function)zip_close,
#endif
#if HAS_CSV
    (function)csv_init,
#endif
    NULL};
