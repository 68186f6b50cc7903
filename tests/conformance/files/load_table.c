#include "scratch.h"

#include <math.h>

static nd_array *load_as(nd_runtime *rt, const char *path, const char *text) {
    put_file(path, text, strlen(text));
    nd_array *array = nd_load(rt, path);
    skip_without_library();
    return array;
}

static nd_array *load(nd_runtime *rt, const char *text) { return load_as(rt, "a.csv", text); }

static void reads_tables_as_people_save_them(void **state) {
    static const char *const texts[] = {
        "1.5,-2\n3000.25,4\n",
        "\ufeff1.5,-2\r\n3000.25,4",
        "x,y\r1.5,-2\r\r3000.25,4\r",
        "Results of \"run A\"\n\n\"x, m\",\"y\n(\"\"s\"\")\"\n\"1.5\",\"-2\"\n\"3000.25\",\"4\"\n",
        "Results for 2024,\n,\nx,2theta\nkg,\n1.5,-2,\n,\n  \n3000.25,4,\n,\n",
        "2024 results\nExported:,2024-01-02\n\nx,y\n1.5, -2\n3000.25, 4\n",
        "Results\n1.5,-2\n3000.25,4\n",
        ",,\n,x,y\n,1.5,-2\n,3000.25,4\n",
        ",1.5,-2\n,3000.25,4\n",
        "x\ty\n1.5\t-2\n3000.25\t4\n",
        "1,5\t-2\n3000,25\t4\n",
        "1.5,\t-2\n3000.25,\t4\n",
        "1,5;-2\n3000,25;4\n",
        "L\xe4nge, m;Zeit, s\n1,5;-2\n3.000,25;4\n",
        "sep=;\nx;y\n1,5;\u22122\n3\u00a0000,25;4\u00a0\n",
        "1.5;-2\n3'000.25;4\n",
        "1.5,-2\n\"3,000.25\",4\n",
        "```csv\nx,y\n1.5,-2\n3000.25,4\n```\n",
        ",x,y\n#1,1.5,-2\n# note\n# of cases,3000.25,4\n",
        "1.5|-2\n3000.25|4\n",
        ",x,y\n0,1.5,-2\n1,3000.25,4\n",
        ",x,y\r\r\n7,1.5,-2\r\r\n3,3000.25,4\r\r\n",
        ",0,1\n0,1.5,-2.0\n1,3000.25,4.0\n",
        ";x;y\n2024-01-01;1,5;-2\n2024-01-02;3000,25;4\n",
        "\tx\ty\nfirst one\t1.5\t-2\nsecond\t3000.25\t4\n",
        "\"\",\"x\",\"y\"\n\"1\",1.5,-2\n\"2\",3000.25,4\n",
        ",group\nx,y\n1.5,-2\n3000.25,4\n",
        "# it's \"1,2\n#####\n1.500e+00 -2.000e+00\n#1 2\n3.00025e+03 4.000e+00\n# end\n",
        "x y\n    1.5   -2\n3000.25    4 \n",
    };
    for (size_t i = 0; i < COUNT(texts); i++) {
        const double *expected = REALS(1.5, -2, 3000.25, 4);
        require_elements(load(*state, texts[i]), ND_F64, SHAPE(2, 2), expected);
        require_elements(load_from_pipe(*state, texts[i], strlen(texts[i])), ND_F64, SHAPE(2, 2),
                         expected);
    }
}

static void reads_a_single_column(void **state) {
    static const char *const texts[] = {
        "1.5\n2\n",           "x1\n1.5\n\n2\n",           "Report for 2024\n\nx\n1.5\n2\n",
        "sep=;\nx\n1,5\n2\n", "x\n\"1,5\"\n2\n",          ",0\n0,1.5\n1,2.0\n",
        "x;\n1,5;\n2;\n",     "Title\n\"\"\nx\n1.5\n2\n", "# Sample 1\n1.5\n2\n",
    };
    for (size_t i = 0; i < COUNT(texts); i++)
        require_elements(load(*state, texts[i]), ND_F64, SHAPE(2, 1), REALS(1.5, 2));
}

static void chooses_a_dtype_that_loses_nothing(void **state) {
    require_elements(load(*state, "0,1\n2,3\n"), ND_F64, SHAPE(2, 2), REALS(0, 1, 2, 3));
    require_elements(load(*state, "1,234;5,678\n"), ND_F64, SHAPE(1, 2), REALS(1.234, 5.678));
    require_elements(load(*state, "1.234;0,5\n"), ND_F64, SHAPE(1, 2), REALS(1234, 0.5));
    require_elements(load(*state, "NaN,-Inf\n"), ND_F64, SHAPE(1, 2), REALS(NAN, -INFINITY));
    require_elements(load(*state, "-1,9007199254740993\n"), ND_I64, SHAPE(1, 2),
                     (const int64_t[]){-1, 9007199254740993});
    require_elements(load(*state, "1,18446744073709551615\n"), ND_U64, SHAPE(1, 2),
                     (const uint64_t[]){1, UINT64_MAX});
    require_elements(load(*state, " (1e+00+2e-01j)  (3+-4j)\n5 -6j\n7-8i 9\n"), ND_C128,
                     SHAPE(3, 2), REALS(1, 0.2, 3, -4, 5, 0, 0, -6, 7, -8, 9, 0));
}

static void names_the_line_column_and_cause(void **state) {
    static const char *const cases[][2] = {
        {"x,y\n1,2\n3,abc\n", "a.csv:3: column 2: 'abc' is not a number"},
        {"\"x\ny\",z\r\n\r\n1,2\r\n3,50%\r\n", "a.csv:5: column 2: '50%' is not"},
        {"about 1,2\n3,4\n", "a.csv:1: column 1: 'about 1' is not"},
        {"x,y\nabc,2\n\n3,4\n", "a.csv:2: column 1: 'abc' is not"},
        {"x,y\nNA,NA\n3,4\n", "a.csv:2: column 1: 'NA' is not"},
        {"x,y\n1,2\n#N/A,4\n", "a.csv:3: column 1: '#N/A' is not"},
        {"x,y\n#DIV/0!,2\n3,4\n", "a.csv:2: column 1: '#DIV/0!' is not"},
        {"1,2\n####,4\n", "a.csv:2: column 1: '####' is not"},
        {",x\n0,abc\n1,2\n", "a.csv:2: column 2: 'abc' is not"},
        {"x\nabc\n1\n", "a.csv:2: column 1: 'abc' is not"},
        {"about 1.5\n2\n", "a.csv:1: column"},
        {"x,kind\n1,setosa\n2,setosa\n", "a.csv:2: column 2: 'setosa' is not"},
        {"1,2\nx,y\n3,4\n", "a.csv:2: column 1: 'x' is not"},
        {"1,2,3\n4,,6\n", "a.csv:2: column 2: the cell is empty"},
        {",2,3\n4,5,6\n", "a.csv:1: column 1: the cell is empty"},
        {"1,2,\n4,5,6\n", "a.csv:1: column 3: the cell is empty"},
        {"x,y\n1,\n2,\n", "a.csv:2: column 2: the cell is empty"},
        {"x,y\n,1\n,2\n", "a.csv:2: column 1: the cell is empty"},
        {"x\n1\n\"\"\n2\n", "a.csv:3: column 1: the cell is empty"},
        {"x\n\"\"\n2\n", "a.csv:2: column 1: the cell is empty"},
        {"1,2,3\n4,5\n", "a.csv:2: column 3: the row has 2 cells, but the table has 3"},
        {"1,2\n4,5,6\n", "a.csv:2: column 3: the row has 3 cells, but the table has 2"},
        {"x,y\n1,5,2,5\n", "a.csv:2: column 3: the row has 4 cells, but line 1 names 2"},
        {"x\n1,5\n2,25\n", "a.csv:2: column 2: this may be one column or two"},
        {"1,5\n2\n", "if the commas are decimal marks"},
        {"1,5;2\n3.5;4\n", "a.csv:2: column 1: '3.5' needs a decimal point, but '1,5' on line 1"},
        {"1;2\n3;1.234\n", "a.csv:2: column 2: the mark in '1.234' may be"},
        {"1,\"1,234\"\n", "a.csv:1: column 2: the mark in '1,234' may be"},
        {"0,1\n1.5,2.0\n", "a.csv:1: column 1: the row counts from 0"},
        {"0,1\n3,2.0\n", "a.csv:1: column 1: the row counts from 0"},
        {"y,x,\n1.5,2,0\n", "a.csv:2: column 3: the row has 3 cells, but line 1 names 2"},
        {",y\n1.5,2\n", "a.csv:2: column 1: '1.5' is in a column without a name"},
        {"1,2\n3,\"4\n5,6\n", "a.csv:2: column 2: the closing quote is missing"},
        {"\"Title\" A\n1,2\n\"3\",4\n5,6\n", "a.csv:1: column 1: the closing quote"},
        {"x,y\n", "nor a table with a row of numbers"},
        {"x\n%%MatrixMarket matrix array real general\n1 1\n", "a.csv:2: a Matrix Market banner"},
    };
    require_made(load(*state, "1\n"));
    uint64_t before = allocations_so_far(*state);
    for (size_t i = 0; i < COUNT(cases); i++) {
        if (load(*state, cases[i][0])) fail_msg("accepted: %s", cases[i][0]);
        require_error(ND_ERROR_FORMAT, cases[i][1]);
    }
    require(!load_as(*state, "a.tsv", "1,5\n2,5\n"));
    require_error(ND_ERROR_FORMAT, "one column or two");
    require(!nd_load(*state, "/dev/zero"));
    require_error(ND_ERROR_FORMAT, "not a .npy or Matrix Market file");
    assert_int_equal(allocations_so_far(*state), before);
}

static const struct CMUnitTest tests[] = {
    scratch_test(reads_tables_as_people_save_them),
    scratch_test(reads_a_single_column),
    scratch_test(chooses_a_dtype_that_loses_nothing),
    scratch_test(names_the_line_column_and_cause),
};
CONFORMANCE_GROUP(load_table, tests)
