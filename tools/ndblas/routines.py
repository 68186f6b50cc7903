"""The routines that libndblas takes, and the names under which libraries offer them."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Naming:
    prefix: str
    suffix: str
    bits: int  # of every integer, pivots and info included

    def fortran(self, routine: str) -> str:
        return f"{self.prefix}{routine}_{self.suffix}"

    def cblas(self, routine: str) -> str:
        return f"{self.prefix}cblas_{routine}{self.suffix}"


NUMPY_WHEEL = Naming("scipy_", "64_", 64)
SCIPY_WHEEL = Naming("scipy_", "", 32)
NAMINGS = [Naming("", "", 32), Naming("", "64_", 64), SCIPY_WHEEL, NUMPY_WHEEL]


@dataclass(frozen=True)
class Family:
    operation: str  # ndblas_NAME, which does the work
    real: str  # the name after s and d, if it has those forms
    complex: str  # the name after c and z
    # Members of ndblas_call, in Fortran's order. "x:sd" and "x:cz" are only in the forms with those
    # letters, and "x:r" is a real scalar in every form.
    parameters: str
    extents: str  # three, whose product is in proportion to the work
    hermitian: bool = False


SYMM = "side uplo m n alpha a lda b ldb beta c ldc"
SYRK = "uplo trans n k alpha{0} a lda beta{0} c ldc"
SYR2K = "uplo trans n k alpha a lda b ldb beta{0} c ldc"
TRMM = "side uplo trans diag m n alpha a lda b ldb"
ORMQR = "side trans m n k a lda tau c ldc work lwork info"
GELSD = "m n nrhs a lda b ldb s rcond found work lwork rwork:cz iwork info"
EIGEN_WORK = "work lwork rwork:cz lrwork:cz iwork liwork info"
SYEVR = f"jobz range uplo n a lda vl vu il iu abstol found s z ldz isuppz {EIGEN_WORK}"
SYGVD = f"itype jobz uplo n a lda b ldb s {EIGEN_WORK}"
GEEV = "jobvl jobz n a lda s wi:sd vl ldvl z ldz work lwork rwork:cz info"
SVD = "m n a lda s u ldu vt ldvt work lwork rwork:cz"

SIDED = "m, n, (side == 'L' ? m : n)"
SQUARE = "n, n, n"
FACTORED = "m, n, (m < n ? m : n)"
SOLVED = "n, n, (n < nrhs ? nrhs : n)"

# fmt: off
FAMILIES = [
    Family("gemm", "gemm", "gemm", "trans transb m n k alpha a lda b ldb beta c ldc", "m, n, k"),
    Family("symm", "symm", "symm", SYMM, SIDED),
    Family("symm", "", "hemm", SYMM, SIDED, True),
    Family("syrk", "syrk", "syrk", SYRK.format(""), "n, n, k"),
    Family("syrk", "", "herk", SYRK.format(":r"), "n, n, k", True),
    Family("syr2k", "syr2k", "syr2k", SYR2K.format(""), "n, n, k"),
    Family("syr2k", "", "her2k", SYR2K.format(":r"), "n, n, k", True),
    Family("trmm", "trmm", "trmm", TRMM, SIDED),
    Family("trsm", "trsm", "trsm", TRMM, SIDED),
    Family("getrf", "getrf", "getrf", "m n a lda ipiv info", FACTORED),
    Family("getrs", "getrs", "getrs", "trans n nrhs a lda ipiv b ldb info", "n, n, nrhs"),
    Family("gesv", "gesv", "gesv", "n nrhs a lda ipiv b ldb info", SOLVED),
    Family("getri", "getri", "getri", "n a lda ipiv work lwork info", SQUARE),
    Family("potrf", "potrf", "potrf", "uplo n a lda info", SQUARE, True),
    Family("potrs", "potrs", "potrs", "uplo n nrhs a lda b ldb info", "n, n, nrhs"),
    Family("posv", "posv", "posv", "uplo n nrhs a lda b ldb info", SOLVED, True),
    Family("potri", "potri", "potri", "uplo n a lda info", SQUARE, True),
    Family("trtrs", "trtrs", "trtrs", "uplo trans diag n nrhs a lda b ldb info", "n, n, nrhs"),
    Family("geqrf", "geqrf", "geqrf", "m n a lda tau work lwork info", FACTORED),
    Family("orgqr", "orgqr", "ungqr", "m n k a lda tau work lwork info", "m, n, k"),
    Family("ormqr", "ormqr", "unmqr", ORMQR, "m, n, k"),
    Family("gels", "gels", "gels", "trans m n nrhs a lda b ldb work lwork info", FACTORED),
    Family("gelsd", "gelsd", "gelsd", GELSD, FACTORED),
    Family("syevd", "syevd", "heevd", f"jobz uplo n a lda s {EIGEN_WORK}", SQUARE, True),
    Family("syevr", "syevr", "heevr", SYEVR, SQUARE, True),
    Family("sygvd", "sygvd", "hegvd", SYGVD, SQUARE, True),
    Family("geev", "geev", "geev", GEEV, SQUARE),
    Family("gesvd", "gesvd", "gesvd", f"jobz jobvt {SVD} info", FACTORED),
    Family("gesdd", "gesdd", "gesdd", f"jobz {SVD} iwork info", FACTORED),
]
# fmt: on
