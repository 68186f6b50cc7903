/* With WIDE_LIBRARY, a BLAS that takes 64-bit integers, under plain names and under names with
 * a suffix. Without, a plug-in that uses it. */
#include <nd/nd.h>

static const int64_t far = INT64_C(1) << 32;

ND_API int64_t isamax_(const int64_t *n, const float *x, const int64_t *step);
ND_API void dgesv_(const int64_t *n, const int64_t *nrhs, double *a, const int64_t *lda,
                   int64_t *pivots, double *b, const int64_t *ldb, int64_t *info);
ND_API void cblas_dsyrk(int layout, int uplo, int trans, int64_t n, int64_t k, double alpha,
                        const double *a, int64_t lda, double beta, double *c, int64_t ldc);
ND_API __typeof__(dgesv_) dgesv_64_;
ND_API __typeof__(cblas_dsyrk) cblas_dsyrk64_;
ND_API bool use_wide_library(bool with_suffix);

#ifdef WIDE_LIBRARY
int64_t isamax_(const int64_t *n, const float *x, const int64_t *step) {
    return *n < 1 ? 0 : *n > 1 && x[*step] > x[0] ? 2 : 1;
}

void dgesv_(const int64_t *n, const int64_t *nrhs, double *a, const int64_t *lda, int64_t *pivots,
            double *b, const int64_t *ldb, int64_t *info) {
    *info = *n == 1 && *nrhs == 1 && *lda == 1 && *ldb == 1 ? 0 : -1;
    *pivots = 1;
    *b /= *a;
}

void cblas_dsyrk(int layout, int uplo, int trans, int64_t n, int64_t k, double alpha,
                 const double *a, int64_t lda, double beta, double *c, int64_t ldc) {
    if (layout == 102 && uplo == 121 && trans == 111 && n == 1 && k == 1 && lda > far && ldc > far)
        *c = alpha * *a * *a + beta * *c;
}

__typeof__(dgesv_) dgesv_64_ __attribute__((alias("dgesv_")));
__typeof__(cblas_dsyrk) cblas_dsyrk64_ __attribute__((alias("cblas_dsyrk")));
#else
bool use_wide_library(bool with_suffix) {
    int64_t one = 1, pivot = -1, info = -1;
    double a = 2, b = 6, c = 1;
    (with_suffix ? dgesv_64_ : dgesv_)(&one, &one, &a, &one, &pivot, &b, &one, &info);
    (with_suffix ? cblas_dsyrk64_ : cblas_dsyrk)(102, 121, 111, 1, 1, 1, &a, far + 1, 1, &c,
                                                 far + 1);
    return info == 0 && pivot == 1 && b == 3 && c == 5;
}
#endif
