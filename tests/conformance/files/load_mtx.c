#include "scratch.h"

#include <locale.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#define BANNER "%%MatrixMarket matrix "
#define REAL BANNER "coordinate real general\n"

static nd_array *load(nd_runtime *rt, const char *text) {
    put_file("a.mtx", text, strlen(text));
    return nd_load(rt, "a.mtx");
}

static void reads_every_symmetry_and_field(void **state) {
    const struct {
        const char *text;
        nd_dtype dtype;
        const void *elements;
    } cases[] = {
        {BANNER "array real general\n2 2\n1\n-0\n3\n4\n", ND_F64, REALS(1, 3, -0.0, 4)},
        {BANNER "array double symmetric\n2 2\n1\n2\n3\n", ND_F64, REALS(1, 2, 2, 3)},
        {BANNER "array real skew-symmetric\n2 2\n5\n", ND_F64, REALS(0, -5, 5, 0)},
        {BANNER "coordinate real hermitian\n2 2 1\n1 2 5\n", ND_F64, REALS(0, 5, 5, 0)},
        {BANNER "coordinate pattern symmetric\n2 2 2\n1 1\n2 1\n", ND_F64, REALS(1, 1, 1, 0)},
        {BANNER "coordinate complex symmetric\n2 2 1\n2 1 1 2\n", ND_C128,
         REALS(0, 0, 1, 2, 1, 2, 0, 0)},
        {BANNER "coordinate complex hermitian\n2 2 1\n2 1 1 2\n", ND_C128,
         REALS(0, 0, 1, -2, 1, 2, 0, 0)},
        {BANNER "coordinate complex skew-symmetric\n2 2 1\n2 1 1 2\n", ND_C128,
         REALS(0, 0, -1, -2, 1, 2, 0, 0)},
        {BANNER "array integer skew-symmetric\n2 2\n9007199254740993\n", ND_I64,
         (const int64_t[]){0, -9007199254740993, 9007199254740993, 0}},
        {BANNER "coordinate integer general\n2 2 1\n1 1 -9223372036854775808\n", ND_I64,
         (const int64_t[]){INT64_MIN, 0, 0, 0}},
        {BANNER "coordinate unsigned-integer symmetric\n2 2 1\n2 1 18446744073709551615\n", ND_U64,
         (const uint64_t[]){0, UINT64_MAX, UINT64_MAX, 0}},
        {REAL "2 2 3\n1 2 1.5\n2 2 1\n1 2 2\n", ND_F64, REALS(0, 3.5, 0, 1)},
        {BANNER "coordinate real symmetric\n2 2 4\n1 1 2\n1 2 1\n2 1 1\n2 2 3\n", ND_F64,
         REALS(2, 1, 1, 3)},
        {BANNER "coordinate real symmetric\n2 2 3\n2 1 1\n1 2 3\n2 1 2\n", ND_F64,
         REALS(0, 3, 3, 0)},
        {BANNER "coordinate real symmetric\n2 2 2\n2 1 1\n2 1 2\n", ND_F64, REALS(0, 3, 3, 0)},
        {BANNER "coordinate pattern symmetric\n2 2 2\n1 2\n2 1\n", ND_F64, REALS(0, 1, 1, 0)},
        {BANNER "coordinate complex hermitian\n2 2 2\n2 1 1 2\n1 2 1 -2\n", ND_C128,
         REALS(0, 0, 1, -2, 1, 2, 0, 0)},
        {BANNER "coordinate integer skew-symmetric\n2 2 2\n2 1 5\n1 2 -5\n", ND_I64,
         (const int64_t[]){0, -5, 5, 0}},
        {BANNER "array real symmetric\n2 2\n2\n1\n1\n3\n", ND_F64, REALS(2, 1, 1, 3)},
        {BANNER "array real skew-symmetric\n2 2\n0\n5\n-5\n0\n", ND_F64, REALS(0, -5, 5, 0)},
        {BANNER "array integer general\n2 2\n3.0\n-1.5e3\n9007199254740993.00\n1200e-2\n", ND_I64,
         (const int64_t[]){3, 9007199254740993, -1500, 12}},
        {BANNER "coordinate unsigned-integer general\n2.0 2.0 1.0\n2.0e+00 1. 7.\n", ND_U64,
         (const uint64_t[]){0, 0, 7, 0}},
        {REAL "2 2 0\n", ND_F64, REALS(0, 0, 0, 0)},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        nd_array *matrix = load(*state, cases[i].text);
        require_elements(matrix, cases[i].dtype, SHAPE(2, 2), cases[i].elements);
        nd_release(matrix); /* so that the next gets memory that is not zero */
    }
    require_elements(load(*state, BANNER "array real general\n0 3\n"), ND_F64, SHAPE(0, 3), "");
}

static void reads_text_as_people_save_it(void **state) {
    static const char *const texts[] = {
        REAL "1 2 2\n1 1 -.25\n1 2 150",
        "\xef\xbb\xbf" BANNER "coordinate real general\r\n1 2 2\r\n1 1 -0.25\r\n1 2 +150.\r\n",
        "\n %%matrixMARKET\tMATRIX Coordinate REAL General \r%\r1 2 2\r1 1 -25E-2\r1 2 1.5D+02\r\r",
        "%MatrixMarket matrix array real general % by hand\n1 2%\n\n -.25 % x\n% y\n15e1\n% end",
    };
    for (size_t i = 0; i < COUNT(texts); i++) {
        require_elements(load(*state, texts[i]), ND_F64, SHAPE(1, 2), REALS(-0.25, 150));
        require_elements(load_from_pipe(*state, texts[i], strlen(texts[i])), ND_F64, SHAPE(1, 2),
                         REALS(-0.25, 150));
    }
    require_elements(load(*state, BANNER "array real general\n1 3\nInf\n-infinity\nNaN\n"), ND_F64,
                     SHAPE(1, 3), REALS(INFINITY, -INFINITY, NAN));
}

/* A comment's CRLF is moved across the end of the reader's buffer. */
static void counts_lines_past_long_comments(void **state) {
    static char text[140000];
    for (int width = 65480; width < 65500; width++) {
        snprintf(text, sizeof text, "%s%%%*s\r\n%70000s1 1 1\r\n1 1 x\r\n", REAL, width, "", "");
        require(!load(*state, text));
        require_error(ND_ERROR_FORMAT, "a.mtx:4: 'x' is not");
    }
    snprintf(text, sizeof text, "%s1 1 1\n1 1 %070000d\n", REAL, 1);
    require(!load(*state, text));
    require_error(ND_ERROR_FORMAT, "a.mtx:3: the line is longer");
}

/* Half of the numbers lie next to the midpoint of two doubles, where a second rounding shows. */
static void rounds_as_strtod_does(void **state) {
    enum { NUMBERS = 20000 };
    static char text[NUMBERS * 32];
    static double expected[NUMBERS];
    uint64_t seed = 1;
    int used = sprintf(text, "%sarray real general\n%d 1\n", BANNER, NUMBERS);
    for (int i = 0; i < NUMBERS; i++) {
        double low = ldexp(random_signed_unit(&seed), (int)random_below(&seed, 200) - 60);
        long double middle = ((long double)low + nextafter(low, INFINITY)) / 2;
        char number[32];
        int length = snprintf(number, sizeof number, "%.*Lg\n",
                              i % 2 ? 19 : 1 + (int)random_below(&seed, 21), middle);
        expected[i] = strtod(number, NULL);
        memcpy(text + used, number, (size_t)length + 1);
        used += length;
    }
    require_elements(load(*state, text), ND_F64, SHAPE(NUMBERS, 1), expected);
}

static void ignores_the_locale(void **state) {
    const char *source = "LC_NUMERIC\ndecimal_point \",\"\nthousands_sep \".\"\ngrouping 3\n"
                         "END LC_NUMERIC\n";
    put_file("comma.txt", source, strlen(source));
    require(system("localedef -c -i comma.txt ./comma 2>/dev/null") != -1);
    setenv("LOCPATH", ".", 1);
    bool has_comma = setlocale(LC_NUMERIC, "comma") != NULL;
    unsetenv("LOCPATH");
    if (!has_comma) {
        print_message("skipped: localedef could not make a locale with a decimal comma\n");
        skip();
    }
    nd_array *matrix = load(*state, BANNER "array real general\n1 2\n1.5\n2.5e-300\n");
    nd_status saved = nd_save(matrix, "b.mtx");
    setlocale(LC_NUMERIC, "C");
    require_ok(saved);
    require_elements(nd_load(*state, "b.mtx"), ND_F64, SHAPE(1, 2), REALS(1.5, 2.5e-300));
    require_elements(matrix, ND_F64, SHAPE(1, 2), REALS(1.5, 2.5e-300));
}

static void refuses_corrupt_files_by_line(void **state) {
    static const char *const cases[][2] = {
        {"1,2\n3,4\n", "a.mtx:1: not a .npy or Matrix Market file"},
        {"\n\n", "not a .npy or Matrix Market file"},
        {BANNER "array real\n", "a.mtx:1: the banner must be"},
        {BANNER "array reel general\n", "a.mtx:1: the banner has 'reel' in place of: real,"},
        {BANNER "array pattern general\n", "a.mtx:1: a pattern matrix"},
        {BANNER "array unsigned-integer skew-symmetric\n", "a.mtx:1: an unsigned matrix"},
        {BANNER "array real symmetric\n2 3\n", "a.mtx:2: a symmetric matrix must be square"},
        {REAL "% only a comment\n", "a.mtx:2: truncated"},
        {REAL "2 2\n", "a.mtx:2: the size line must be"},
        {REAL "2 -2 0\n", "a.mtx:2: '-2' is not a size"},
        {REAL "4294967296 4294967296 0\n", "too large"},
        {REAL "2 2 1\n0 1 1\n", "a.mtx:3: row index '0' is not an integer from 1 to 2"},
        {REAL "2 2 1\n\n1 3 1\n", "a.mtx:4: column index '3'"},
        {REAL "2 2 1\n1 1\n", "a.mtx:3: '1 1' has 2 fields"},
        {REAL "2 2 1\n1 1 1 2 3 4 5 6\n", "a.mtx:3: '1 1 1 2 3 4 5 6' has 8 fields"},
        {REAL "2 2 1\n1 1\u00a01\n", "a.mtx:3: '1 1\\xc2\\xa01' has 2 fields"},
        {BANNER "array real general symmetric\n", "a.mtx:1: 'symmetric' follows the banner"},
        {REAL "2 2 1\n1 1 1,5\n", "a.mtx:3: '1,5' is not a real number"},
        {REAL "2 2 1\n1 1 1e\n", "'1e' is not"},
        {REAL "2 2 1\n1 1 1.2.3\n", "'1.2.3' is not"},
        {REAL "2 2 1\n1 1 -.\n", "'-.' is not"},
        {REAL "2 2 1\n1 1 0x10\n", "'0x10' is not"},
        {REAL "2 2 1\n1 1 \033[2J\n", "'\\x1b[2J' is not"},
        {REAL "2 2 1\n1 1 1\n2 2 1\n", "a.mtx:4: '2 2 1' follows the 1 entries"},
        {BANNER "coordinate real symmetric\n2 2 3\n2 1 1\n1 2 4\n2 2 1\n",
         "a.mtx:4: entry (1, 2) disagrees with entry (2, 1)"},
        {BANNER "coordinate complex hermitian\n2 2 2\n1 2 1 2\n2 1 1 2\n", "a.mtx:4: entry (2, 1)"},
        {BANNER "array real skew-symmetric\n2 2\n0\n5\n5\n0\n", "a.mtx:5: entry (1, 2)"},
        {BANNER "array real skew-symmetric\n2 2\n5\n5\n", "one triangle has 1 and the whole"},
        {BANNER "array integer general\n1 1\n3.0000000000000000001\n", "not a 64-bit integer"},
        {BANNER "array integer general\n1 1\n1e19\n", "not a 64-bit integer"},
        {BANNER "array integer general\n1 1\n1.5\n", "'1.5' is not a 64-bit integer"},
        {BANNER "array integer general\n1 1\n9223372036854775808\n", "not a 64-bit integer"},
        {BANNER "array integer skew-symmetric\n2 2\n-9223372036854775808\n", "a.mtx:3: summing"},
        {BANNER "coordinate integer general\n1 1 2\n1 1 9223372036854775807\n1 1 1\n",
         "a.mtx:4: summing"},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        require(!load(*state, cases[i][0]));
        require_error(ND_ERROR_FORMAT, cases[i][1]);
    }
    require(!load(*state, "\x1f\x8b\x08"));
    require_error(ND_ERROR_FORMAT, "corrupt gzip data: it is truncated");
}

static void refuses_false_claims_before_allocating(void **state) {
    const char *cut = REAL "1000 1000 3\n1 1 1.000000000000\n2 2 1.000000000000\n";
    uint64_t before = allocations_so_far(*state);
    require(!load(*state, cut));
    require_error(ND_ERROR_FORMAT, "a.mtx:4: truncated: the header claims 3 entries");
    require(!load(*state, BANNER "array real general\n1000 1000\n1\n"));
    require_error(ND_ERROR_FORMAT, "claims 1000000 entries");
    require(!load(*state, REAL "100000000 100000000 0\n"));
    require_error(ND_ERROR_OUT_OF_MEMORY, "a.mtx: the array needs 80000000000000000 bytes");
    require(!load(*state, REAL "4000 4000 2\n1 1 1\n1 4001 1\n"));
    require_error(ND_ERROR_FORMAT, "a.mtx:4: column index '4001'");
    require(!load(*state, REAL "4000 4000 1\n1 1 x\n"));
    require_error(ND_ERROR_FORMAT, "a.mtx:3: 'x' is not");
    require(!load(*state, REAL "4000 4000 0\n1 1 1\n"));
    require_error(ND_ERROR_FORMAT, "a.mtx:3: '1 1 1' follows");
    assert_int_equal(allocations_so_far(*state), before);
    require(!load_from_pipe(*state, cut, strlen(cut)));
    require_error(ND_ERROR_FORMAT, ":4: truncated");
}

static void an_empty_complex_matrix_can_be_shown(void **state) {
    char *text = nd_format(load(*state, BANNER "array complex general\n2 0\n"));
    require(text);
    assert_string_equal(text, "[]");
    nd_text_free(text);
}

static void may_pass_the_device_limit(void **state) {
    (void)state;
    nd_runtime *rt = open_runtime("memory.device_limit=4MiB memory.host_limit=64MiB");
    nd_array *large = load(rt, REAL "1024 1024 1\n3 5 2.5\n");
    require_made(large);
    double row[1024];
    require_ok(nd_read(nd_select(large, 0, 2), row, sizeof row));
    for (size_t i = 0; i < COUNT(row); i++) require(row[i] == (i == 4 ? 2.5 : 0));
    require(!load(rt, REAL "4096 4096 0\n"));
    require_error(ND_ERROR_OUT_OF_MEMORY, "(memory.host_limit) is 67108864");
    close_runtime(rt);
}

static const struct CMUnitTest tests[] = {
    scratch_test(reads_every_symmetry_and_field),
    scratch_test(reads_text_as_people_save_it),
    scratch_test(counts_lines_past_long_comments),
    scratch_test(rounds_as_strtod_does),
    scratch_test(ignores_the_locale),
    scratch_test(refuses_corrupt_files_by_line),
    scratch_test(refuses_false_claims_before_allocating),
    scratch_test(an_empty_complex_matrix_can_be_shown),
    scratch_test(may_pass_the_device_limit),
};
CONFORMANCE_GROUP(load_mtx, tests)
