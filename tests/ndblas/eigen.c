/* Eigenproblems. Values are compared with the system's, and vectors judged by their equations. */
#include "algebra.h"

#include <math.h>

/* The whole Hermitian matrix that a triangle stands for. All of `a` that is not to be read is then
 * spoilt. */
static matrix *hermitian_of(matrix *a, char uplo) {
    matrix *whole = copy_of(a, uplo);
    for (int j = 0; j < a->rows; j++) {
        for (int i = 0; i < a->rows; i++) {
            if (uplo == 'U' ? i <= j : i >= j) continue;
            set_element(whole, i, j, conj(element(a, j, i)));
            spoil_element(a, i, j, NAN);
        }
        set_element(whole, j, j, creal(element(a, j, j)));
    }
    spoil_imaginary_diagonal(a);
    return whole;
}

/* The three workspaces of a Hermitian routine, whose first argument is at that place. */
static void call_hermitian(char type, const char *name, arguments list, matrix *a, int at) {
    char real = (char)(is_complex(type) ? real_type(type) : 0);
    call_with_work(type, name, list, a,
                   (workspace[]){{type, at}, {'i', at + 4}, {real, at + 2}, {0}});
}

static matrix *times(const matrix *left, const matrix *right) {
    return product(left, NULL, right, left->columns);
}

/* Requires image = vectors diag(values). Each side gets `largest` in one more
 * column, so that errors are judged against no less. */
static void require_scaled(const matrix *image, const matrix *vectors, const matrix *values,
                           double largest) {
    int rows = vectors->rows, columns = vectors->columns;
    matrix *actual = random_matrix(image->type, rows, columns + 1, 'A'),
           *expected = copy_of(actual, 'A');
    for (int j = 0; j < columns; j++) {
        for (int i = 0; i < rows; i++) {
            set_element(actual, i, j, element(image, i, j));
            set_element(expected, i, j, element(vectors, i, j) * element(values, j, 0));
        }
    }
    set_element(actual, 0, columns, largest);
    set_element(expected, 0, columns, largest);
    require_close(actual, expected);
}

static void syevd(char type) {
    const char *job = draw_option("NVV"), *uplo = draw_option("UL");
    int n = draw_size();
    matrix *a = random_matrix(type, n, n, (char)(*job == 'V' ? 'A' : *uplo));
    matrix *values = random_vector(real_type(type), n), *original = hermitian_of(a, *uplo);
    call_hermitian(type, "syevd/heevd", (arguments){{job, uplo, &n, a->data, &a->ld, values->data}},
                   a, 6);
    require_like_twin(values);
    if (*job == 'N') return;
    require_orthonormal_columns(a);
    require_close(product(a, values, adjoint(a), n), original);
}

/* Eigenvalue i, from 1, is within 0.3 of i, so that an interval's ends can keep clear of all. */
static matrix *with_spaced_eigenvalues(char type, int n, char part) {
    matrix *a = random_matrix(type, n, n, part);
    for (int j = 0; j < n; j++)
        for (int i = 0; i < n; i++)
            set_element(a, i, j, i == j ? n - i : element(a, i, j) / (5 * n));
    return a;
}

static void syevr(char type) {
    const char *job = draw_option("NVV"), *range = draw_option("AIV"), *uplo = draw_option("UL");
    int n = draw_size(), first = *range == 'A' ? 1 : 1 + draw_below(n);
    int last = *range == 'A' ? n : first + draw_below(n - first + 1);
    if (*range == 'V' && draw_below(4) == 0) last = first - 1;
    int count = last - first + 1;
    char real = real_type(type);
    matrix *a = with_spaced_eigenvalues(type, n, *uplo), *original = hermitian_of(a, *uplo);
    matrix *values = random_vector(real, n), *found = scalar('i', -1);
    matrix *z = vector_space(type, (char)(count ? *job : 'N'), n, count),
           *supports = random_vector('i', 2 * n);
    int pitch = count ? z->ld : n;
    call_hermitian(
        type, "syevr/heevr",
        (arguments){{job, range, uplo, &n, a->data, &a->ld, scalar(real, first - 0.6)->data,
                     scalar(real, last + 0.6)->data, &first, &last, scalar(real, 0)->data,
                     found->data, values->data, z->data, &pitch, supports->data}},
        a, 16);
    require_in_trial(element(found, 0, 0) == count && *(int *)found->twin == count);
    if (count == 0) return;
    matrix chosen = leading(values, count, 1);
    for (int i = 0; i < count; i++)
        require_in_trial(fabs(creal(element(values, i, 0)) - first - i) < 0.3);
    if (count == n) require_like_twin(&chosen);
    if (*job == 'N') return;
    require_orthonormal_columns(z);
    require_scaled(times(original, z), z, values, n);
    for (int i = 0; *range != 'V' && count == n && i < 2 * n; i++)
        require_in_trial(element(supports, i, 0) == (i % 2 ? n : 1));
}

static void sygvd(char type) {
    const char *job = draw_option("NVV"), *uplo = draw_option("UL");
    int kind = 1 + draw_below(3), n = draw_size();
    matrix *a = random_matrix(type, n, n, (char)(*job == 'V' ? 'A' : *uplo));
    matrix *b = positive_definite(type, n, *uplo), *values = random_vector(real_type(type), n);
    for (int i = 0; i < n; i++) set_element(b, i, i, element(b, i, i) + 2);
    const matrix *whole_a = hermitian_of(a, *uplo), *whole_b = hermitian_of(b, *uplo);
    call_hermitian(
        type, "sygvd/hegvd",
        (arguments){{&kind, job, uplo, &n, a->data, &a->ld, b->data, &b->ld, values->data}}, a, 9);
    require_like_twin(values);
    require_like_twin(b);
    if (*job == 'N') return;

    /* Z^H B Z = I, except that type 3 has Z Z^H = B. */
    if (kind == 3) {
        require_close(times(a, adjoint(a)), whole_b);
        require_scaled(times(whole_b, times(whole_a, a)), a, values, 0);
    } else {
        const matrix *b_z = times(whole_b, a);
        require_orthonormal_columns(times(*uplo == 'U' ? copy_of(b, 'U') : adjoint(b), a));
        require_scaled(times(whole_a, kind == 1 ? a : b_z), kind == 1 ? b_z : a, values, 0);
    }
}

static matrix *as_complex(const matrix *m) {
    matrix *copy = random_matrix(real_type(m->type) == 's' ? 'c' : 'z', m->rows, m->columns, 'A');
    for (int j = 0; j < m->columns; j++)
        for (int i = 0; i < m->rows; i++) set_element(copy, i, j, element(m, i, j));
    return copy;
}

/* Also requires the real type's conjugate pairs to be adjacent, the positive one first. */
static matrix *joined_values(const matrix *w, const matrix *wi) {
    matrix *values = as_complex(w);
    for (int i = 0; !is_complex(w->type) && i < w->rows; i++) {
        if (element(wi, i, 0) == 0) continue;
        require_in_trial(creal(element(wi, i, 0)) > 0 && i + 1 < w->rows);
        require_in_trial(element(w, i + 1, 0) == element(w, i, 0) &&
                         element(wi, i + 1, 0) == -element(wi, i, 0));
        set_element(values, i, 0, element(w, i, 0) + element(wi, i, 0) * I);
        set_element(values, i + 1, 0, conj(element(values, i, 0)));
        i++;
    }
    return values;
}

/* Also requires each vector to have length 1 and a largest element that is real. */
static matrix *unpacked_vectors(const matrix *packed, const matrix *values) {
    matrix *vectors = as_complex(packed);
    double rounding = real_type(packed->type) == 's' ? 2e-6 : 4e-15;
    for (int j = 0; j < packed->columns; j++) {
        double imaginary = is_complex(packed->type) ? 0 : cimag(element(values, j, 0));
        double length = 0, largest = 0, largest_real = 0;
        for (int i = 0; i < packed->rows; i++) {
            double complex x = imaginary > 0 ? element(packed, i, j) + element(packed, i, j + 1) * I
                               : imaginary < 0 ? conj(element(vectors, i, j - 1))
                                               : element(packed, i, j);
            set_element(vectors, i, j, x);
            length = hypot(length, cabs(x));
            largest = fmax(largest, cabs(x));
            if (cimag(x) == 0) largest_real = fmax(largest_real, cabs(x));
        }
        require_in_trial(fabs(length - 1) < rounding && largest_real > largest * (1 - rounding));
    }
    return vectors;
}

/* The order of the values is free, so each of ours is matched with the nearest that is left. */
static void require_same_set(const matrix *values, matrix *theirs) {
    for (int i = 0; i < values->rows; i++) {
        int nearest = i;
        for (int j = i; j < values->rows; j++)
            if (cabs(element(theirs, j, 0) - element(values, i, 0)) <
                cabs(element(theirs, nearest, 0) - element(values, i, 0)))
                nearest = j;
        double complex displaced = element(theirs, i, 0);
        set_element(theirs, i, 0, element(theirs, nearest, 0));
        set_element(theirs, nearest, 0, displaced);
    }
    require_close(values, theirs);
}

/* One small trial of two is a Jordan block, whose right vectors have no inverse. */
static void geev(char type) {
    const char *left = draw_option("NV"), *right = draw_option("NVV");
    int n = draw_size();
    matrix *a = random_matrix(type, n, n, 'A'), *w = random_vector(type, n),
           *wi = random_vector(type, n);
    bool is_defective = n <= 32 && draw_below(2);
    for (int j = 0; is_defective && j < n; j++)
        for (int i = 0; i < n; i++) set_element(a, i, j, i == j || i + 1 == j);
    const matrix *original = as_complex(a);
    matrix *vl = vector_space(type, *left, n, n), *vr = vector_space(type, *right, n, n);
    arguments list = {{left, right, &n, a->data, &a->ld, w->data,
                       is_complex(type) ? NULL : wi->data, vl->data, &vl->ld, vr->data, &vr->ld}};
    if (is_complex(type)) list.at[13] = random_vector(real_type(type), 2 * n)->data;
    call_with_work(type, "geev", list, a, (workspace[]){{type, 11}, {0}});

    matrix their_w = twin_of(w), their_wi = twin_of(wi), *values = joined_values(w, wi);
    require_same_set(values, joined_values(&their_w, &their_wi));
    if (*right == 'V') {
        const matrix *vectors = unpacked_vectors(vr, values);
        require_scaled(times(original, vectors), vectors, values, 1);
    }
    if (*left == 'V') {
        const matrix *vectors = unpacked_vectors(vl, values);
        for (int i = 0; i < n; i++) set_element(values, i, 0, conj(element(values, i, 0)));
        require_scaled(times(adjoint(original), vectors), vectors, values, 1);
    }
}

int test_eigen(void) {
    const struct CMUnitTest tests[] = {TRIALS(syevd), TRIALS(syevr), TRIALS(sygvd), TRIALS(geev)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
