/* Stands for csv_rows.c in a build without libcsv. */
#include "csv_rows.h"

nd_status nd_csv_require(const char *name) {
    return nd_fail_at(ND_ERROR_UNSUPPORTED, name, 0,
                      "not a .npy or Matrix Market file, and this ndrt was built without libcsv, "
                      "and so cannot read tables");
}

nd_status nd_csv_walk(const nd_csv_text *text, nd_csv_visitor visit, void *user) {
    (void)visit;
    (void)user;
    return nd_csv_require(text->name);
}
