/* Reductions along contiguous runs, and the search behind argmin and argmax. */
#include "install.h"
#include "scalar.h"

#include <string.h>

enum { SEARCH_BLOCK = 512, LINE_BLOCK = 128, FEWEST_LINES = 16 };

#define TEMPLATE "folds_template.h"
#include "each_dtype.h"

void ND_INSTALLER(folds)(nd_loops *loops) { INSTALL_EACH_DTYPE(loops); }
