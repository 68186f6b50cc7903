/* Preloaded, it leaves OpenBLAS as on a processor that it takes for an older one. */
#include <stdlib.h>

void gotoblas_dynamic_quit(void) __attribute__((weak));
void gotoblas_dynamic_init(void) __attribute__((weak));

__attribute__((constructor)) static void mistake_the_processor(void) {
    if (!gotoblas_dynamic_init || getenv("OPENBLAS_CORETYPE")) return;
    gotoblas_dynamic_quit();
    setenv("OPENBLAS_CORETYPE", "Nehalem", 1);
    gotoblas_dynamic_init();
    unsetenv("OPENBLAS_CORETYPE");
}
