/* The one argument of every kernel, on which the host and the kernels agree. NVRTC has no standard
 * headers. */
#ifndef ND_FASTSOLVE_PARAMETERS_H
#define ND_FASTSOLVE_PARAMETERS_H

enum { ND_KERNEL_OPERANDS = 7, ND_KERNEL_NUMBERS = 4, ND_KERNEL_INTEGERS = 72 };

/* An nd_operand. One that the launch does without has no data. */
typedef struct nd_matrix_parameter {
    void *data;
    long long batch_stride;
    int row_stride, column_stride, rows, columns;
} nd_matrix_parameter;

/* Each kernel says what its numbers, integers and operands mean. */
typedef struct nd_parameters {
    long long batch;
    double numbers[ND_KERNEL_NUMBERS];
    int integers[ND_KERNEL_INTEGERS];
    nd_matrix_parameter operands[ND_KERNEL_OPERANDS];
} nd_parameters;

#endif
