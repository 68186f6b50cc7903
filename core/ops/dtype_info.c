#include "elementwise.h"

#include <float.h>
#include <nd/dtype_info.h>

bool nd_isdtype(nd_dtype dtype, unsigned sets) {
    switch (nd_dtype_kind(dtype)) {
    case ND_KIND_BOOL: return sets & ND_DTYPES_BOOL;
    case ND_KIND_INT:
        return sets & (nd_dtype_is_unsigned(dtype) ? ND_DTYPES_UNSIGNED : ND_DTYPES_SIGNED);
    case ND_KIND_FLOAT: return sets & ND_DTYPES_FLOAT;
    case ND_KIND_COMPLEX: return sets & ND_DTYPES_COMPLEX;
    default: return false;
    }
}

bool nd_can_cast(nd_dtype from, nd_dtype to) {
    return nd_dtype_kind(to) && nd_dtype_promote(from, to) == to;
}

nd_dtype nd_result_type(size_t count, nd_array *const *arrays) {
    const nd_array *const *all = (const nd_array *const *)arrays;
    if (nd_list_check("result_type", all, count) != ND_OK) return ND_DTYPE_NONE;
    return nd_common_dtype(all, (int)count);
}

nd_status nd_finfo(nd_dtype dtype, double *eps, double *max, double *smallest_normal) {
    static const struct {
        double eps, max, smallest_normal;
    } limits[] = {[ND_F16] = {0x1p-10, 65504, 0x1p-14},
                  [ND_BF16] = {0x1p-7, 0x1.fep127, FLT_MIN},
                  [ND_F32] = {FLT_EPSILON, FLT_MAX, FLT_MIN},
                  [ND_F64] = {DBL_EPSILON, DBL_MAX, DBL_MIN}};
    if (!eps || !max || !smallest_normal)
        return nd_fail(ND_ERROR_ARGUMENT, "finfo: the place for a result is NULL");
    if (!(nd_dtype_kind(dtype) & ND_KINDS_INEXACT))
        return nd_fail(ND_ERROR_DTYPE, "finfo: %s is no float or complex dtype",
                       nd_dtype_name(dtype));
    nd_dtype real = nd_dtype_real(dtype);
    *eps = limits[real].eps;
    *max = limits[real].max;
    *smallest_normal = limits[real].smallest_normal;
    return ND_OK;
}

nd_status nd_iinfo(nd_dtype dtype, int64_t *min, uint64_t *max) {
    if (!min || !max) return nd_fail(ND_ERROR_ARGUMENT, "iinfo: the place for a result is NULL");
    if (nd_dtype_kind(dtype) != ND_KIND_INT)
        return nd_fail(ND_ERROR_DTYPE, "iinfo: %s is no integer dtype", nd_dtype_name(dtype));
    bool is_signed = !nd_dtype_is_unsigned(dtype);
    *max = UINT64_MAX >> (64 - 8 * nd_dtype_bytes(dtype) + is_signed);
    *min = is_signed ? -(int64_t)*max - 1 : 0;
    return ND_OK;
}
