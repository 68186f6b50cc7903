/* QR, least squares, eigh and the SVD, for one instruction set and dtype. */
#include "multiply.h"

const nd_simd_row TYPED(nd_spectral_rows)[] = {{0}};
