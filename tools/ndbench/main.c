/* ndbench: times ndrt against the vendor libraries called directly. */
#include "cli.h"
#ifdef BENCH_OPENBLAS
#include "openblas.h"
#endif
#include "progress.h"
#include "report.h"
#include "run.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { JSON, LIST, QUICK, SECONDS, NO_BASELINE, OPTION_COUNT };

static const cli_option options[OPTION_COUNT] = {
    [JSON] = {"json", 0, NULL, "print one JSON object a line"},
    [LIST] = {"list", 0, NULL, "name the cases and their baselines, and run nothing"},
    [QUICK] = {"quick", 0, NULL, "check results only: one sample, at a quarter of each size"},
    [SECONDS] = {"seconds", 0, "S", "sample each case for S seconds (0.8; in a grid, 0.05)"},
    [NO_BASELINE] = {"no-baseline", 0, NULL, "time ndrt alone in the grids and the workloads"},
};

static const bench_case *cases[MAX_CASES];
static size_t case_count;

void bench_add_cases(const bench_case *rows, size_t count) {
    if (count > MAX_CASES - case_count) exit(cli_failure("too many cases"));
    for (size_t i = 0; i < count; i++) cases[case_count++] = &rows[i];
}

typedef struct choices {
    bool flags[OPTION_COUNT];
    double seconds;
} choices;

static int take_option(void *user, size_t option, const char *argument) {
    choices *chosen = user;
    chosen->flags[option] = true;
    if (option != SECONDS) return CLI_CONTINUE;
    char *end = NULL;
    chosen->seconds = strtod(argument, &end);
    if (*end || !isfinite(chosen->seconds) || chosen->seconds <= 0)
        return cli_usage_error("--seconds needs a positive number, such as 0.2, not '%s'",
                               argument);
    return CLI_CONTINUE;
}

static const cli_tool tool = {
    .name = "ndbench",
    .usage =
        "[OPTION...] [CASE...]\n\n"
        "Times each case and its baseline in turn, after a warm-up, and checks that their\n"
        "results agree. A CASE selects the names that start with it; none selects all\n"
        "but the grids. 'grid' has ten operations in three dtypes and thirteen sizes, on any\n"
        "back end, and 'cpu-grid' has its smaller batches, on the CPU.\n\n"
        "Times are medians, and a spread is the interquartile range over the median. The\n"
        "ratio is the baseline's time over ndrt's: higher is better. The GPU targets were set\n"
        "for an H100, and a missed target does not change the exit code.\n",
    .options = options,
    .option_count = OPTION_COUNT,
    .take = take_option,
};

static int select_cases(const cli_arguments *arguments, run_plan *plan) {
    bool selected[MAX_CASES] = {0};
    for (int i = 0; i < arguments->operand_count; i++) {
        const char *prefix = arguments->operands[i];
        bool found = false;
        for (size_t c = 0; c < case_count; c++)
            if (strncmp(cases[c]->name, prefix, strlen(prefix)) == 0) found = selected[c] = true;
        if (!found)
            return cli_usage_error("no case in this build starts with '%s'; --list names them",
                                   prefix);
    }
    for (size_t c = 0; c < case_count; c++)
        if (selected[c] || (arguments->operand_count == 0 && !cases[c]->only_if_named))
            plan->rows[plan->count++] = cases[c];
    return CLI_CONTINUE;
}

int main(int argc, char **argv) {
#ifdef BENCH_OPENBLAS
    restart_with_suitable_kernels(argv);
#endif
    choices chosen = {0};
    cli_arguments arguments;
    int code = cli_parse(&tool, &chosen, argc, argv, &arguments);
    if (code != CLI_CONTINUE) return code;
    run_plan plan = {.open = &arguments.open,
                     .json = chosen.flags[JSON],
                     .quick = chosen.flags[QUICK],
                     .without_baseline = chosen.flags[NO_BASELINE],
                     .budget_seconds = chosen.seconds};
    code = select_cases(&arguments, &plan);
    if (code != CLI_CONTINUE) return code;

    nd_config *config = nd_config_load(&arguments.open);
    if (!config) return cli_library_error();
    nd_config_free(config);

    if (chosen.flags[LIST]) {
        for (size_t i = 0; i < plan.count; i++) report_listing(plan.rows[i], plan.json);
        return cli_finish(CLI_EXIT_OK);
    }
    progress_open(tool.name);
    code = run_cases(&plan);
    progress_close();
    return cli_finish(code);
}
