/* Bad arguments, singly and in pairs: xerbla and info must say what the system's library says, and
 * nothing else may be written. */
#include "trial.h"

#include <ctype.h>
#include <dlfcn.h>
#include <string.h>

enum { ORDER = 4, AMPLE = 4096 };

/* A letter for each argument. Capitals are options; n is a size, l a leading dimension, w the size
 * of a workspace, t a type of problem, x an array or a scalar and i is info. Only complex types
 * have y (an x) and v (a w), and only real types have r (an x). */
static const struct signature {
    const char *name, *letters;
} signatures[] = {
    {"gemm", "NNnnnxxlxlxxl"},
    {"symm", "LUnnxxlxlxxl"},
    {"hemm", "LUnnxxlxlxxl"},
    {"syrk", "UNnnxxlxxl"},
    {"herk", "UNnnxxlxxl"},
    {"syr2k", "UNnnxxlxlxxl"},
    {"her2k", "UNnnxxlxlxxl"},
    {"trmm", "LUNNnnxxlxl"},
    {"trsm", "LUNNnnxxlxl"},
    {"getrf", "nnxlxi"},
    {"getrs", "Nnnxlxxli"},
    {"gesv", "nnxlxxli"},
    {"potrf", "Unxli"},
    {"potrs", "Unnxlxli"},
    {"posv", "Unnxlxli"},
    {"geqrf", "nnxlxxwi"},
    {"orgqr/ungqr", "nnnxlxxwi"},
    {"syevd/heevd", "VUnxlxxwyvxwi"},
    {"gesvd", "AAnnxlxxlxlxwyi"},
    {"gesdd", "Annxlxxlxlxwyxi"},
    {"getri", "nxlxxwi"},
    {"potri", "Unxli"},
    {"trtrs", "UNNnnxlxli"},
    {"ormqr/unmqr", "LNnnnxlxxlxwi"},
    {"gels", "Nnnnxlxlxwi"},
    {"gelsd", "nnnxlxlxxxxwyxi"},
    {"syevr/heevr", "VIUnxlxxnnxxxxlxxwyvxwi"},
    {"sygvd/hegvd", "tVUnxlxlxxwyvxwi"},
    {"geev", "VVnxlxrxlxlxwyi"},
};

typedef struct complaint {
    char name[16];
    int count, position, info;
} complaint;
static complaint heard;

__attribute__((visibility("default"))) void xerbla_(const char *name, const int *position,
                                                    size_t length);
void xerbla_(const char *name, const int *position, size_t length) {
    for (size_t i = 0; i < length && i + 1 < sizeof heard.name && isalnum(name[i]); i++)
        heard.name[i] = name[i];
    heard.position = *position;
    heard.count++;
}

static bool can_be_bad(char type, char letter) {
    return isupper(letter) || strchr(is_complex(type) ? "nltwv" : "nltw", letter);
}

static complaint call_badly(void *library, char type, const struct signature *signature,
                            const matrix *memory, size_t first, size_t second) {
    static const int sizes[] = {ORDER, -1}, leads[] = {ORDER, ORDER - 1}, works[] = {AMPLE, 1},
                     kinds[] = {1, 4};
    heard = (complaint){.info = UNSET_INFO};
    arguments list = {0};
    for (size_t i = 0; signature->letters[i]; i++) {
        char letter = signature->letters[i];
        bool bad = i == first || i == second;
        if (strchr(is_complex(type) ? "r" : "yv", letter)) continue;
        list.at[i] = isupper(letter)        ? (const void *)(bad ? "/" : &signature->letters[i])
                     : letter == 'n'        ? &sizes[bad]
                     : letter == 't'        ? &kinds[bad]
                     : letter == 'l'        ? &leads[bad]
                     : strchr("wv", letter) ? &works[bad]
                     : letter == 'i'        ? &heard.info
                                            : (const void *)memory->data;
    }
    call_in(library, type, signature->name, list);
    return heard;
}

static void compare_complaints(char type, const struct signature *signature, void *system) {
    /* Writable, since LAPACK's own routines may set work[0] before they complain. */
    matrix memory = map_matrix(type, AMPLE, 1, 'A', TIGHT);
    const char *letters = signature->letters;
    for (size_t first = 0; letters[first]; first++) {
        for (size_t second = first; letters[second]; second++) {
            if (!can_be_bad(type, letters[first]) || !can_be_bad(type, letters[second])) continue;
            complaint ours = call_badly(RTLD_DEFAULT, type, signature, &memory, first, second);
            complaint theirs = call_badly(system, type, signature, &memory, first, second);
            require_that(theirs.count == 1 && memcmp(&ours, &theirs, sizeof ours) == 0,
                         "%c%s with arguments %zu and %zu bad: %d calls of xerbla(%s, %d) and info "
                         "%d, not %d of xerbla(%s, %d) and %d",
                         type, signature->name, first + 1, second + 1, ours.count, ours.name,
                         ours.position, ours.info, theirs.count, theirs.name, theirs.position,
                         theirs.info);
        }
    }
    memory.rows = 1;
    require_that(unmap_matrix(&memory), "a refused %c%s wrote to an array", type, signature->name);
}

static void run_signature(void **state) {
    const struct signature *signature = *state;
    void *system = dlopen("libopenblas.so.0", RTLD_LAZY);
    require(system);
    for (const char *type = signature->name[0] == 'h' ? "cz" : "sdcz"; *type; type++)
        compare_complaints(*type, signature, system);
    dlclose(system);
}

int test_arguments(void) {
    struct CMUnitTest tests[COUNT(signatures)];
    for (size_t i = 0; i < COUNT(signatures); i++)
        tests[i] = (struct CMUnitTest){signatures[i].name, run_signature,
                                       .initial_state = (void *)&signatures[i]};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
