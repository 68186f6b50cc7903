#include "scratch.h"

#include <stdio.h>

#define HEADER(descr, order, shape)                                                                \
    "{'descr': '" descr "', 'fortran_order': " order ", 'shape': " shape ", }\n"

typedef struct image {
    unsigned char bytes[512];
    size_t length;
} image;

static image make_npy(int version, const char *header, const void *data, size_t bytes) {
    image file = {
        {0x93, 'N', 'U', 'M', 'P', 'Y', (unsigned char)version, 0, (unsigned char)strlen(header)},
        version == 1 ? 10 : 12};
    file.length += (size_t)sprintf((char *)file.bytes + file.length, "%s", header);
    memcpy(file.bytes + file.length, data, bytes);
    file.length += bytes;
    return file;
}

static nd_array *load(nd_runtime *rt, image file) {
    put_file("a.npy", file.bytes, file.length);
    return nd_load(rt, "a.npy");
}

static void reads_every_version_and_spelling(void **state) {
    static const char *const headers[] = {
        HEADER("|u1", "False", "(2, 3)"),
        HEADER("u1", "False", "(2L, 3L)"),
        HEADER(">u1", "False", "( 2,3, )"),
        "{\"shape\":(2,3),u'fortran_order':False,'descr':u'=u1'}",
    };
    for (int version = 1; version <= 3; version++)
        for (size_t i = 0; i < COUNT(headers); i++)
            require_elements(load(*state, make_npy(version, headers[i], "abcdef", 6)), ND_U8,
                             SHAPE(2, 3), "abcdef");
}

static void keeps_f_order(void **state) {
    nd_array *array = load(*state, make_npy(1, HEADER("|i1", "True", "(2, 3)"), "adbecf", 6));
    require_elements(array, ND_I8, SHAPE(2, 3), "abcdef");
    assert_int_equal(nd_array_strides(array)[0], 1);
    assert_int_equal(nd_array_strides(array)[1], 2);
}

static void swaps_each_part_of_a_big_endian_element(void **state) {
    const char *data = "\x3f\x80\0\0\xc0\0\0\0";
    require_elements(load(*state, make_npy(1, HEADER(">c8", "False", "()"), data, 8)), ND_C64, 0,
                     NULL, (const float[]){1, -2});
    require_elements(load(*state, make_npy(1, HEADER(">u2", "False", "(2,)"), data, 4)), ND_U16,
                     SHAPE(2), (const uint16_t[]){0x3f80, 0});
}

static void makes_bools_zero_or_one(void **state) {
    require_elements(load(*state, make_npy(1, HEADER("|b1", "False", "(3,)"), "\0\1\xff", 3)),
                     ND_BOOL, SHAPE(3), "\0\1\1");
}

static void reads_empty_arrays(void **state) {
    require_elements(load(*state, make_npy(1, HEADER("<f8", "True", "(4, 0, 2)"), "", 0)), ND_F64,
                     SHAPE(4, 0, 2), "");
}

static void refuses_bad_headers_before_allocating(void **state) {
    static const struct {
        const char *header;
        nd_status code;
        const char *message;
    } cases[] = {
        {HEADER("|O", "False", "(1,)"), ND_ERROR_UNSUPPORTED, "a.npy: object arrays"},
        {HEADER("<U2", "False", "(1,)"), ND_ERROR_UNSUPPORTED, "string arrays (dtype '<U2')"},
        {HEADER("|S8", "False", "(1,)"), ND_ERROR_UNSUPPORTED, "string arrays"},
        {HEADER("<M8[s]", "False", "(1,)"), ND_ERROR_UNSUPPORTED, "datetime arrays"},
        {HEADER("<f16", "False", "(1,)"), ND_ERROR_UNSUPPORTED, "long double arrays"},
        {"{'descr': [('a', '<i4')]}", ND_ERROR_UNSUPPORTED, "structured arrays"},
        {HEADER("<i3", "False", "(1,)"), ND_ERROR_FORMAT, "unknown dtype '<i3'"},
        {HEADER("", "False", "(1,)"), ND_ERROR_FORMAT, "unknown dtype ''"},
        {HEADER("<f8", "0", "(1,)"), ND_ERROR_FORMAT, "True or False"},
        {HEADER("<f8", "False", "(-1,)"), ND_ERROR_FORMAT, "an extent"},
        {HEADER("<f8", "False", "(1 1)"), ND_ERROR_FORMAT, "',' or ')'"},
        {HEADER("<f8", "False", "(9223372036854775808,)"), ND_ERROR_FORMAT, "an extent"},
        {HEADER("<f8", "False", "(2305843009213693953,)"), ND_ERROR_FORMAT, "too large"},
        {HEADER("<f8", "False", "(0, 4294967296, 4294967296)"), ND_ERROR_FORMAT, "too large"},
        {HEADER("|u1", "False", "(0, 72057594037927937)"), ND_ERROR_FORMAT, "too large"},
        {HEADER("<f8", "False", "(1000000,)"), ND_ERROR_FORMAT, "truncated"},
        {HEADER("<f8", "False", "(1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1)"), ND_ERROR_UNSUPPORTED,
         "more than 16 axes"},
        {HEADER("<f8", "False", "(1,), 'shape': (1,)"), ND_ERROR_FORMAT, "repeated key 'shape'"},
        {HEADER("<f8", "False", "(1,)") "x", ND_ERROR_FORMAT, "only padding"},
        {"{'descr': '<f8', 'shape': (1,)}", ND_ERROR_FORMAT, "lacks 'fortran_order'"},
        {"{'descr': '<f8", ND_ERROR_FORMAT, "a quoted string"},
    };
    uint64_t before = allocations_so_far(*state);
    for (size_t i = 0; i < COUNT(cases); i++) {
        require(!load(*state, make_npy(1, cases[i].header, "12345678", 8)));
        require_error(cases[i].code, cases[i].message);
    }
    require(!load(*state, make_npy(4, HEADER("<f8", "False", "()"), "12345678", 8)));
    require_error(ND_ERROR_UNSUPPORTED, "version 4.0");
    assert_int_equal(allocations_so_far(*state), before);
}

static void refuses_every_truncation(void **state) {
    image whole = make_npy(2, HEADER("|u1", "False", "(6,)"), "abcdef", 6);
    require_elements(load_from_pipe(*state, whole.bytes, whole.length), ND_U8, SHAPE(6), "abcdef");
    for (image cut = whole; --cut.length > 0;) {
        require(!load(*state, cut));
        require_error(ND_ERROR_FORMAT, "nd_load: a.npy: truncated");
        require(!load_from_pipe(*state, cut.bytes, cut.length));
        require_error(ND_ERROR_FORMAT, "truncated");
    }
}

static void allows_nothing_after_the_elements(void **state) {
    const char *header = HEADER("|u1", "False", "(2,)");
    require(!load(*state, make_npy(1, header, "ab\x93NUMPY", 8)));
    require_error(ND_ERROR_UNSUPPORTED, "a.npy: the file holds more than one array");
    require(!load(*state, make_npy(1, header, "abc", 3)));
    require_error(ND_ERROR_FORMAT, "goes on past");
}

static void names_what_cannot_be_read(void **state) {
    require(!nd_load(*state, NULL));
    require_error(ND_ERROR_ARGUMENT, "nd_load: the path is NULL");
    require(!nd_load(*state, "absent.npy"));
    require_error(ND_ERROR_IO, "absent.npy: cannot open: No such file");
    require(!nd_load(NULL, "other.npy"));
    require_error(ND_ERROR_IO, "absent.npy");
    require(!nd_load(*state, "."));
    require_error(ND_ERROR_IO, "Is a directory");
    require(!load(*state, (image){.length = 0}));
    require_error(ND_ERROR_FORMAT, "a.npy: the file is empty");
}

static const struct CMUnitTest tests[] = {
    scratch_test(reads_every_version_and_spelling),
    scratch_test(keeps_f_order),
    scratch_test(swaps_each_part_of_a_big_endian_element),
    scratch_test(makes_bools_zero_or_one),
    scratch_test(reads_empty_arrays),
    scratch_test(refuses_bad_headers_before_allocating),
    scratch_test(refuses_every_truncation),
    scratch_test(allows_nothing_after_the_elements),
    scratch_test(names_what_cannot_be_read),
};
CONFORMANCE_GROUP(load_npy, tests)
