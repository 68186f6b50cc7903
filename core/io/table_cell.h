/* What one cell of a table holds. */
#ifndef ND_IO_TABLE_CELL_H
#define ND_IO_TABLE_CELL_H

#include "fields.h"

/* The decimal mark. The other of the two may stand between thousands. */
typedef enum nd_decimal_mark { ND_DECIMAL_POINT, ND_DECIMAL_COMMA } nd_decimal_mark;

typedef struct nd_cell_number {
    double parts[2];
    bool is_complex;
    bool is_integer; /* digits with no fraction or exponent, whose magnitude fits in 64 bits */
    uint64_t magnitude;
} nd_cell_number;

/* Returns false if the cell is no number under that mark. */
bool nd_cell_read(nd_field cell, nd_decimal_mark mark, nd_cell_number *number);

typedef enum nd_cell_kind {
    ND_CELL_EMPTY,
    ND_CELL_NUMBER, /* under either mark */
    ND_CELL_FAULTY, /* it looks meant as a value: NA, #DIV/0!, $5, 1.2.3, 2 kg */
    ND_CELL_WORD,
    ND_CELL_KINDS
} nd_cell_kind;

nd_cell_kind nd_cell_classify(nd_field cell);

/* Such as #N/A or #VALUE!. */
bool nd_cell_is_error_mark(nd_field cell);

/* Drops outer spaces, tabs and no-break spaces. */
nd_field nd_cell_trim(nd_field cell);

#endif
