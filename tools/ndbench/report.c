#include "report.h"

#include <jansson.h>
#include <math.h>
#include <stdio.h>

static void print_line(json_t *object) {
    json_dumpf(object, stdout, JSON_REAL_PRECISION(6));
    json_decref(object);
    putchar('\n');
}

static json_t *describe(const bench_case *row, const char *baseline, bool with_target) {
    json_t *target = with_target && row->target > 0 ? json_real(row->target) : NULL;
    json_t *allowance =
        target && row->allowance_seconds > 0 ? json_real(row->allowance_seconds) : NULL;
    return json_pack("{ss ss* so* so*}", "case", row->name, "baseline", baseline, "target", target,
                     "allowance_seconds", allowance);
}

static json_t *number(double value) {
    bool whole = value == floor(value) && fabs(value) < 0x1p53;
    return whole ? json_integer((json_int_t)value) : json_real(value);
}

static double ratio(const bench *b) { return b->baseline.seconds / b->ours.seconds; }

static bool has_target(const bench *b) {
    return b->row->target > 0 && !b->quick && !b->without_baseline;
}

static bool meets_target(const bench *b) {
    return b->baseline.seconds >= b->row->target * (b->ours.seconds - b->row->allowance_seconds);
}

static void print_json_result(const bench *b) {
    json_t *line = describe(b->row, b->without_baseline ? NULL : b->baseline_name, has_target(b));
    json_object_update_new(line,
                           json_pack("{ss ss sI sf sf si}", "status", "ok", "backend", b->backend,
                                     "size", (json_int_t)b->size, "seconds", b->ours.seconds,
                                     "spread", b->ours.spread, "samples", b->samples));
    if (!b->without_baseline)
        json_object_update_new(line,
                               json_pack("{sf sf sf}", "baseline_seconds", b->baseline.seconds,
                                         "baseline_spread", b->baseline.spread, "ratio", ratio(b)));
    if (*b->blas_kernels) json_object_set_new(line, "blas_kernels", json_string(b->blas_kernels));
    for (size_t i = 0; i < b->figure_count; i++)
        json_object_set_new(line, b->figures[i].name, number(b->figures[i].value));
    json_t *settings = json_array();
    for (size_t i = 0; i < b->setting_count; i++)
        json_array_append_new(settings, json_string(b->settings[i]));
    json_object_set_new(line, "settings", settings);
    print_line(line);
}

static void print_timing(const bench_timing *timing) {
    static const char *const units[] = {"s", "ms", "us", "ns"};
    double value = timing->seconds;
    size_t unit = 0;
    for (; value < 1 && unit + 1 < COUNT(units); unit++) value *= 1000;
    printf(" %7.2f %-2s %5.1f%%", value, units[unit], 100 * timing->spread);
}

static void print_table_result(const bench *b) {
    printf("%-24s", b->row->name);
    print_timing(&b->ours);
    if (!b->without_baseline) {
        print_timing(&b->baseline);
        printf(" %9.3f", ratio(b));
    }
    if (has_target(b)) printf(" %7.4g %s", b->row->target, meets_target(b) ? "met" : "MISSED");
    printf("\n    on %s", b->backend);
    if (!b->without_baseline) printf(" against %s", b->baseline_name);
    if (*b->blas_kernels) printf("; the host's BLAS has %s kernels", b->blas_kernels);
    putchar('\n');
    for (size_t i = 0; i < b->setting_count; i++) printf("    with %s\n", b->settings[i]);
    for (size_t i = 0; i < b->figure_count; i++)
        printf("    %s %g\n", b->figures[i].name, b->figures[i].value);
}

void report_heading(bool json) {
    if (json) return;
    printf("%-24s %10s %6s %10s %6s %9s %7s\n", "case", "ndrt", "spread", "baseline", "spread",
           "ratio", "target");
}

void report_listing(const bench_case *row, bool json) {
    if (json)
        print_line(describe(row, row->baseline, true));
    else
        printf("%-24s %s\n", row->name, row->baseline);
}

void report_result(const bench *b, bool json) {
    (json ? print_json_result : print_table_result)(b);
    fflush(stdout);
}

void report_absence(const bench_case *row, const char *status, const char *reason, bool json) {
    if (json)
        print_line(json_pack("{ss ss so*}", "case", row->name, "status", status, "reason",
                             json_string(reason)));
    else
        printf("%-24s %s: %s\n", row->name, status, reason);
    fflush(stdout);
}
