#include "algebra.h"

matrix *positive_definite(char type, int n, char part) {
    matrix *a = random_matrix(type, n, n, part);
    for (int i = 0; i < n; i++) set_element(a, i, i, element(a, i, i) + 2 * n);
    spoil_imaginary_diagonal(a);
    return a;
}

matrix *adjoint(const matrix *m) {
    matrix *result = random_matrix(m->type, m->columns, m->rows, 'A');
    for (int j = 0; j < m->columns; j++)
        for (int i = 0; i < m->rows; i++) set_element(result, j, i, conj(element(m, i, j)));
    return result;
}

matrix *product(const matrix *left, const matrix *weights, const matrix *right, int inner) {
    matrix *scaled = copy_of(left, 'A'), *plain = copy_of(right, 'A');
    for (int j = 0; weights && j < inner; j++)
        for (int i = 0; i < left->rows; i++)
            set_element(scaled, i, j, element(left, i, j) * element(weights, j, 0));
    char type = left->type;
    matrix *result = random_matrix(type, left->rows, right->columns, 'A');
    call_oracle(type, "gemm",
                (arguments){{"N", "N", &result->rows, &result->columns, &inner,
                             scalar(type, 1)->data, scaled->data, &scaled->ld, plain->data,
                             &plain->ld, scalar(type, 0)->data, result->twin, &result->ld}});
    matrix twin = twin_of(result);
    return copy_of(&twin, 'A');
}

matrix leading(const matrix *m, int rows, int columns) {
    matrix view = *m;
    view.rows = rows;
    view.columns = columns;
    return view;
}

void require_orthonormal_columns(const matrix *q) {
    matrix *identity = random_matrix(q->type, q->columns, q->columns, 'A');
    for (int j = 0; j < q->columns; j++)
        for (int i = 0; i < q->columns; i++) set_element(identity, i, j, i == j);
    require_close(product(adjoint(q), NULL, q, q->rows), identity);
}

void call_with_work(char type, const char *name, arguments list, matrix *a,
                    const workspace *spaces) {
    matrix *info = scalar('i', UNSET_INFO), *work[3];
    int sizes[3], count = 0;
    list.at[MAX_ARGUMENTS - 1] = info->data;
    for (; spaces[count].type; count++) {
        list.at[spaces[count].at] = (work[count] = scalar(spaces[count].type, 0))->data;
        list.at[spaces[count].at + 1] = &sizes[count];
        sizes[count] = -1;
    }
    set_writable(a, false);
    call_ndblas(type, name, list);
    set_writable(a, true);
    require_in_trial(element(info, 0, 0) == 0);

    for (int i = 0; i < count; i++) {
        sizes[i] = (int)creal(element(work[i], 0, 0));
        require_in_trial(sizes[i] >= 1);
        list.at[spaces[i].at] = (work[i] = random_vector(spaces[i].type, sizes[i]))->data;
    }
    set_element(info, 0, 0, UNSET_INFO);
    call_both(type, name, list);
    require_in_trial(element(info, 0, 0) == 0 && *(int *)info->twin == 0);
    for (int i = 0; i < count; i++) require_in_trial(creal(element(work[i], 0, 0)) == sizes[i]);
}

matrix *vector_space(char type, char job, int rows, int columns) {
    if (job != 'N' && job != 'O') return random_matrix(type, rows, columns, 'A');
    matrix *unused = scalar(type, 0);
    set_writable(unused, false);
    return unused;
}
