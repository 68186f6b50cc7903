/* Linked with OpenBLAS, which supplies all that is not here. */
#include <dlfcn.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdlib.h>

#pragma GCC visibility push(default)

#if defined(MOCK_SERIAL)

int openblas_get_parallel(void);
int openblas_get_parallel(void) { return 0; }

/* Ends the process if two threads are ever inside. */
typedef void factorisation(const int *, const int *, double *, const int *, int *, int *);
factorisation dgetrf_;
void dgetrf_(const int *m, const int *n, double *a, const int *lda, int *pivots, int *info) {
    static atomic_int inside;
    if (inside++ > 0) abort();
    sched_yield();
    ((factorisation *)dlsym(RTLD_NEXT, "dgetrf_"))(m, n, a, lda, pivots, info);
    inside--;
}

#elif defined(MOCK_FALLEN_BACK)

void gotoblas_dynamic_quit(void) __attribute__((weak));
void gotoblas_dynamic_init(void) __attribute__((weak));

/* Leaves OpenBLAS as it is on a processor that it does not know. */
__attribute__((constructor)) static void fall_back(void) {
    if (!gotoblas_dynamic_init) return;
    setenv("OPENBLAS_CORETYPE", "Prescott", 1);
    gotoblas_dynamic_quit();
    gotoblas_dynamic_init();
    unsetenv("OPENBLAS_CORETYPE");
}

#elif defined(MOCK_HIDDEN_RESULT) || defined(MOCK_NO_CBLAS)

/* MKL's take the address of the result first, so a call as gfortran makes it must never come. */
void cdotu_(void), cdotc_(void), zdotu_(void), zdotc_(void);
void cdotu_(void) { abort(); }
void cdotc_(void) { abort(); }
void zdotu_(void) { abort(); }
void zdotc_(void) { abort(); }

#ifdef MOCK_NO_CBLAS
/* dlsym gives NULL for these, as for symbols that are absent. */
__asm__(".irp name, cblas_cdotu_sub, cblas_cdotc_sub, cblas_zdotu_sub, cblas_zdotc_sub\n"
        ".globl \\name\n"
        ".set \\name, 0\n"
        ".endr");
#endif

#elif defined(MOCK_WIDE)

int64_t isamax_(const int64_t *length, const float *x, const int64_t *increment);
int64_t isamax_(const int64_t *length, const float *x, const int64_t *increment) {
    return *length < 1 ? 0 : 1 + (x[*increment] > x[0]);
}

#endif
