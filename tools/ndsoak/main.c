/* ndsoak: runs a mixed load on many threads, checks its answers, and watches memory. */
#include "cli.h"
#include "clock.h"
#include "gauges.h"
#include "load.h"

#include <errno.h>
#include <inttypes.h>
#include <nd/memory.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { SECONDS, TASKS, THREADS, INTERVALS, INJECT, OPTION_COUNT };
enum { WARM_UP_TASKS = 2000, MAX_WARM_UP_ROUNDS = 40 };

static const cli_option options[OPTION_COUNT] = {
    [SECONDS] = {"seconds", 0, "N", "run this long after the warm-up; 60 by default"},
    [TASKS] = {"tasks", 0, "N", "run this many tasks after the warm-up, however long they take"},
    [THREADS] = {"threads", 0, "N", "16 by default"},
    [INTERVALS] = {"intervals", 0, "N", "measure this many times; 12 by default"},
    [INJECT] = {"inject", 0, "FAULT",
                "to see a run fail: leak heap, arrays or pages, or spoil an answer"},
};

static const struct {
    int64_t least, most;
} ranges[] = {[SECONDS] = {1, INT32_MAX},
              [TASKS] = {1, INT64_C(1) << 50},
              [THREADS] = {1, 1024},
              [INTERVALS] = {3, MAX_SAMPLES}};

static const char *const faults[] = {[FAULT_HEAP] = "heap",
                                     [FAULT_ARRAYS] = "arrays",
                                     [FAULT_PAGES] = "pages",
                                     [FAULT_ANSWER] = "answer"};

typedef struct soak {
    int64_t given[OPTION_COUNT];
    nd_runtime *rt;
    load *load;
    tally total;
    double started;
    sample samples[MAX_SAMPLES];
} soak;

static int take_option(void *user, size_t option, const char *argument) {
    int64_t *value = &((soak *)user)->given[option];
    if (option == INJECT) {
        for (*value = FAULT_HEAP; *value <= FAULT_ANSWER; ++*value)
            if (strcmp(argument, faults[*value]) == 0) return CLI_CONTINUE;
        return cli_usage_error("--inject takes heap, arrays, pages or answer, not '%s'", argument);
    }
    char *end;
    *value = strtoll(argument, &end, 10);
    if (!*end && *value >= ranges[option].least && *value <= ranges[option].most)
        return CLI_CONTINUE;
    return cli_usage_error("--%s takes a whole number from %" PRId64 " to %" PRId64 ", not '%s'",
                           options[option].name, ranges[option].least, ranges[option].most,
                           argument);
}

static const cli_tool tool = {
    .name = "ndsoak",
    .usage = "[OPTION...]\n\n"
             "Runs a mixed load on many threads, checks its answers, and prints the memory in use\n"
             "at intervals. Fails on a wrong answer, or if memory grows after the warm-up. That\n"
             "lasts until a round of tasks needs no new kernel and no more memory.\n",
    .options = options,
    .option_count = OPTION_COUNT,
    .take = take_option,
};

static void print_heading(void) {
    puts("Memory is in MiB. A refused task ran out of it.");
    printf("%-8s %8s %10s %8s %7s", "phase", "seconds", "tasks", "refused", "kernels");
    for (gauge which = 0; which < GAUGE_COUNT; which++) printf(" %11s", gauge_name(which));
    putchar('\n');
}

static void print_row(const soak *self, const char *phase, const sample *taken) {
    printf("%-8s %8.1f %10" PRId64 " %8" PRId64 " %7" PRId64, phase, seconds_now() - self->started,
           self->total.tasks, self->total.refused, taken->kernels);
    for (gauge which = 0; which < GAUGE_COUNT; which++) {
        if (taken->bytes[which] == UNKNOWN)
            printf(" %11s", "-");
        else
            printf(" %11.2f", (double)taken->bytes[which] * 0x1p-20);
    }
    putchar('\n');
    fflush(stdout);
}

static int run_round(soak *self, const char *phase, int64_t tasks, sample *taken) {
    double seconds = (double)self->given[SECONDS] / (double)self->given[INTERVALS];
    const char *complaint = load_run(self->load, tasks, seconds, &self->total);
    if (complaint) return cli_failure("%s", complaint);
    if (sample_take(self->rt, taken) != ND_OK) return cli_library_error();
    print_row(self, phase, taken);
    return taken->races ? cli_failure("the sim back end saw a race") : CLI_CONTINUE;
}

/* It goes by tasks and not by time, so it takes as long as a GPU needs to compile. */
static int warm_up(soak *self, int64_t tasks) {
    if (nd_warm_up(self->rt) != ND_OK) return cli_library_error();
    sample earlier = {0}, later = {0};
    for (int round = 0; round < MAX_WARM_UP_ROUNDS; round++, earlier = later) {
        int code = run_round(self, "warm-up", tasks, &later);
        if (code != CLI_CONTINUE || (round > 0 && sample_is_settled(&earlier, &later))) return code;
    }
    puts("the warm-up did not settle");
    return CLI_CONTINUE;
}

static int judge(const soak *self) {
    if (self->total.refused > self->total.tasks / 2)
        return cli_failure("most tasks ran out of memory; raise the limit, or use fewer threads");
    int code = CLI_EXIT_OK;
    for (gauge which = 0; which < GAUGE_COUNT; which++) {
        int64_t growth = gauge_growth(which, self->samples, (size_t)self->given[INTERVALS]);
        if (growth > 0)
            code = cli_failure("'%s' shows a growth of %.2f MiB after the warm-up",
                               gauge_name(which), (double)growth * 0x1p-20);
    }
    if (code == CLI_EXIT_OK) puts("every answer was right, and memory stayed flat");
    return code;
}

static int run(soak *self) {
    int64_t intervals = self->given[INTERVALS];
    int64_t tasks = (self->given[TASKS] + intervals - 1) / intervals;
    print_heading();
    self->started = seconds_now();
    int code = warm_up(self, tasks > 0 && tasks < WARM_UP_TASKS ? tasks : WARM_UP_TASKS);
    load_inject(self->load, (fault)self->given[INJECT]);
    for (int64_t i = 0; i < intervals && code == CLI_CONTINUE; i++)
        code = run_round(self, "soak", tasks, &self->samples[i]);
    if (code != CLI_CONTINUE) return code;
    sample purged;
    if (nd_memory_purge(self->rt) != ND_OK || sample_take(self->rt, &purged) != ND_OK)
        return cli_library_error();
    print_row(self, "purged", &purged);
    return judge(self);
}

int main(int argc, char **argv) {
    static soak self;
    self.given[THREADS] = 16;
    self.given[INTERVALS] = 12;
    cli_arguments arguments;
    int code = cli_parse(&tool, &self, argc, argv, &arguments);
    if (code != CLI_CONTINUE) return code;
    if (arguments.operand_count > 0)
        return cli_usage_error("unexpected argument '%s'", arguments.operands[0]);
    if (self.given[SECONDS] && self.given[TASKS])
        return cli_usage_error("give --seconds or --tasks, not both");
    if (!self.given[SECONDS]) self.given[SECONDS] = 60;

    gauges_prepare();
    self.rt = nd_open_with(&arguments.open);
    if (!self.rt) return cli_library_error();
    self.load = load_start(self.rt, (int)self.given[THREADS]);
    code = self.load ? run(&self) : cli_failure("cannot start the threads: %s", strerror(errno));
    if (self.load) load_stop(self.load);
    nd_close(self.rt);
    return cli_finish(code);
}
