/* contract GROUP [TRIALS]: the standard's contract. Run it with libndblas.so preloaded. */
#include "trial.h"

#include <ctype.h>
#include <dlfcn.h>
#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { LARGE_TRIAL = 5 };
#ifdef __SANITIZE_THREAD__
static int trial_count = LARGE_TRIAL;
#else
static int trial_count = 12;
#endif

static struct {
    uint64_t seed;
    bool large;
    char text[256];
    char options[8][2];
    matrix matrices[64];
    size_t option_count, matrix_count;
} trial;

const char *trial_text(void) { return trial.text; }

static void note(const char *format, ...) {
    size_t used = strlen(trial.text);
    va_list list;
    va_start(list, format);
    vsnprintf(trial.text + used, sizeof trial.text - used, format, list);
    va_end(list);
}

void run_trials(const char *types, void (*body)(char type)) {
    for (; *types; types++) {
        for (int number = 0; number < trial_count; number++) {
            memset(&trial, 0, sizeof trial);
            trial.seed = (uint64_t)number << 8 | (uint64_t)*types;
            trial.large = *types == 'd' && number == LARGE_TRIAL;
            note("trial %d:", number);
            body(*types);
            for (size_t i = 0; i < trial.matrix_count; i++)
                require_that(unmap_matrix(&trial.matrices[i]),
                             "memory around matrix %zu has changed, in %s", i, trial.text);
        }
    }
}

void run_trials_of_state(void **state) { run_trials("sdcz", (void (*)(char)) * state); }

int draw_below(int bound) { return (int)random_below(&trial.seed, bound); }

int draw_size(void) {
    int size = trial.large ? 260 + draw_below(140) : 1 + draw_below(draw_below(3) ? 90 : 4);
    note(" %d", size);
    return size;
}

const char *draw_option(const char *letters) {
    require(trial.option_count < COUNT(trial.options));
    char *forms = trial.options[trial.option_count++];
    forms[0] = letters[draw_below((int)strlen(letters))];
    forms[1] = (char)(draw_below(4) ? forms[0] : tolower(forms[0])); /* as it is passed */
    note(" %c", forms[1]);
    return forms;
}

static matrix *new_matrix(char type, int rows, int columns, char part, layout how) {
    require(trial.matrix_count < COUNT(trial.matrices));
    trial.matrices[trial.matrix_count] = map_matrix(type, rows, columns, part, how);
    return &trial.matrices[trial.matrix_count++];
}

matrix *random_matrix(char type, int rows, int columns, char part) {
    matrix *m = new_matrix(type, rows, columns, part, (layout)draw_below(LAYOUT_COUNT));
    for (int j = 0; j < columns; j++) {
        for (int i = 0; i < rows; i++) {
            double real = random_signed_unit(&trial.seed);
            set_element(m, i, j, real + random_signed_unit(&trial.seed) * I);
        }
    }
    return m;
}

matrix *random_vector(char type, int length) { return random_matrix(type, length, 1, 'A'); }

matrix *scalar(char type, double complex value) {
    matrix *m = new_matrix(type, 1, 1, 'A', TIGHT);
    set_element(m, 0, 0, value);
    return m;
}

matrix *copy_of(const matrix *m, char part) {
    matrix source = *m, *copy = new_matrix(m->type, m->rows, m->columns, 'A', TIGHT);
    source.part = part;
    for (int j = 0; j < m->columns; j++)
        for (int i = 0; i < m->rows; i++) set_element(copy, i, j, element(&source, i, j));
    return copy;
}

void call_in(void *library, char type, const char *name, arguments list) {
    if (is_complex(type) && strchr(name, '/')) name = strchr(name, '/') + 1;
    char symbol[16];
    snprintf(symbol, sizeof symbol, "%c%.*s_", type, (int)strcspn(name, "/"), name);
    void (*routine)(uintptr_t, ...) = (void (*)(uintptr_t, ...))dlsym(library, symbol);
    require_that(routine, "there is no %s", symbol);
    if (library == RTLD_DEFAULT) note(" %s", symbol);

    /* A NULL is an argument that this type lacks. The lengths of the options come last. */
    uintptr_t a[MAX_ARGUMENTS];
    size_t count = 0;
    for (size_t i = 0; i < MAX_ARGUMENTS; i++) {
        bool is_option = (uintptr_t)list.at[i] - (uintptr_t)trial.options < sizeof trial.options;
        if (list.at[i]) a[count++] = (uintptr_t)list.at[i] + is_option;
    }
    while (count < MAX_ARGUMENTS) a[count++] = 1;
    routine(a[0], a[1], a[2], a[3], a[4], a[5], a[6], a[7], a[8], a[9], a[10], a[11], a[12], a[13],
            a[14], a[15], a[16], a[17], a[18], a[19], a[20], a[21], a[22], a[23], a[24], a[25]);
}

void call_ndblas(char type, const char *name, arguments list) {
    call_in(RTLD_DEFAULT, type, name, list);
}

void call_oracle(char type, const char *name, arguments list) {
    /* In a namespace of its own, its calls of its own routines cannot come to ndblas. */
    static void *oracle;
    if (!oracle) oracle = dlmopen(LM_ID_NEWLM, "libopenblas.so.0", RTLD_LAZY);
    require_that(oracle, "%s", dlerror());
    call_in(oracle, type, name, list);
}

void call_both(char type, const char *name, arguments list) {
    call_ndblas(type, name, list);
    for (size_t i = 0; i < MAX_ARGUMENTS; i++)
        for (const matrix *m = trial.matrices; m < trial.matrices + trial.matrix_count; m++)
            if (list.at[i] == m->data) list.at[i] = m->twin;
    call_oracle(type, name, list);
}

void require_close(const matrix *actual, const matrix *expected) {
    double largest = 0, rounding = real_type(actual->type) == 's' ? FLT_EPSILON : DBL_EPSILON;
    for (int j = 0; j < expected->columns; j++)
        for (int i = 0; i < expected->rows; i++)
            largest = fmax(largest, cabs(element(expected, i, j)));
    double tolerance = 8 * (expected->rows + expected->columns + 64) * rounding * largest;
    for (int j = 0; j < expected->columns; j++) {
        for (int i = 0; i < expected->rows; i++) {
            double complex x = element(actual, i, j), y = element(expected, i, j);
            require_that(cabs(x - y) <= tolerance, "(%d, %d) is %g%+gi, not %g%+gi, in %s", i, j,
                         creal(x), cimag(x), creal(y), cimag(y), trial.text);
        }
    }
}

void require_like_twin(const matrix *m) {
    matrix twin = twin_of(m);
    require_close(m, &twin);
}

int main(int argc, char **argv) {
    static const struct {
        const char *name;
        int (*run)(void);
    } groups[] = {{"level3", test_level3},
                  {"solvers", test_solvers},
                  {"factors", test_factors},
                  {"eigen", test_eigen},
                  {"arguments", test_arguments}};
    if (argc > 2) trial_count = (int)strtol(argv[2], NULL, 10);
    for (size_t i = 0; argc > 1 && i < COUNT(groups); i++)
        if (strcmp(argv[1], groups[i].name) == 0) return groups[i].run() != 0;
    fputs("usage: contract level3|solvers|factors|eigen|arguments [TRIALS]\n", stderr);
    return 2;
}
