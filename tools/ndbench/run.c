/* The cases share one worker process, since starting CUDA takes longer than most of them. A failure
 * may leave CUDA unusable, so it ends the worker, and a new one goes on from the next case. */
#include "run.h"

#include "cli.h"
#include "progress.h"
#include "report.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum { CASE_LIMIT_SECONDS = 60 };

/* In memory that the parent and its worker share. */
static struct tally {
    size_t next, measured;
    char failure[1024];
} * tally;

void bench_fail(const char *format, ...) {
    static pthread_mutex_t first_failure = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&first_failure);
    va_list arguments;
    va_start(arguments, format);
    if (tally)
        vsnprintf(tally->failure, sizeof tally->failure, format, arguments);
    else
        vfprintf(stderr, format, arguments); /* in a guest */
    va_end(arguments);
    _exit(CLI_EXIT_FAILED);
}

void *bench_malloc(size_t bytes) {
    void *memory = malloc(bytes);
    if (!memory) bench_fail("cannot allocate %zu bytes of host memory", bytes);
    return memory;
}

void bench_set(bench *b, const char *format, ...) {
    if (b->setting_count == BENCH_MAX_SETTINGS) bench_fail("too many settings");
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(b->settings[b->setting_count++], sizeof b->settings[0], format, arguments);
    va_end(arguments);
}

void bench_figure(bench *b, const char *name, double value) {
    if (b->figure_count == BENCH_MAX_FIGURES) bench_fail("too many figures");
    b->figures[b->figure_count++] = (struct bench_figure){name, value};
}

void bench_check_error(bench *b, double error, double tolerance) {
    if (!(error <= tolerance))
        bench_fail("the result differs from the baseline's by %g, more than %g", error, tolerance);
    bench_figure(b, "error", error);
}

static void note_backend(void *user, const nd_property *property) {
    bench *b = user;
    if (property->group) return;
    if (strcmp(property->key, "backend") == 0)
        snprintf(b->backend, sizeof b->backend, "%s", property->text);
    if (strcmp(property->key, "blas.kernels") == 0)
        snprintf(b->blas_kernels, sizeof b->blas_kernels, "%s", property->text);
}

nd_runtime *bench_open_other(const bench *b, const char *const *settings, size_t count) {
    nd_open_options options = *b->open;
    /* Cases time compiled kernels, unless the command line says otherwise. */
    const char *overrides[1 + CLI_MAX_OVERRIDES + BENCH_MAX_SETTINGS] = {
        b->row->may_interpret ? "kernels.interpret=auto" : "kernels.interpret=never"};
    if (count > BENCH_MAX_SETTINGS) bench_fail("too many settings");
    for (size_t i = 0; i < options.override_count; i++) overrides[1 + i] = options.overrides[i];
    options.override_count++;
    for (size_t i = 0; i < count; i++) overrides[options.override_count++] = settings[i];
    options.overrides = overrides;
    return need_made(nd_open_with(&options));
}

nd_runtime *bench_open_vendor(const bench *b) {
    char backend[sizeof b->backend + 16];
    snprintf(backend, sizeof backend, "runtime.backend=%s", b->backend);
    const char *const settings[] = {backend, "cuda.blas=cublas", "cuda.lapack=cusolver",
                                    "cpu.blas=cblas", "cpu.lapack=lapacke"};
    return bench_open_other(b, settings, COUNT(settings));
}

/* Takes over the runtime that the case before has left open, if any. */
static void open_runtime(bench *b, nd_runtime *shared) {
    if (b->row->backend && strcmp(b->row->backend, "cpu") == 0) bench_set(b, "runtime.backend=cpu");
    if (b->row->steps->configure) b->row->steps->configure(b);
    const char *settings[BENCH_MAX_SETTINGS];
    for (size_t i = 0; i < b->setting_count; i++) settings[i] = b->settings[i];
    b->rt = shared ? shared : bench_open_other(b, settings, b->setting_count);
    need_ok(nd_properties_visit(b->rt, note_backend, b));
}

static void run_steps(bench *b) {
    const bench_steps *steps = b->row->steps;
    b->state = memset(bench_malloc(steps->state_size), 0, steps->state_size);
    progress_phase("setting up");
    steps->set_up(b);
    bench_measure(b);
    progress_phase("checking");
    steps->check(b);
    if (steps->tear_down) steps->tear_down(b);
    free(b->state);
}

static bool next_case_shares_runtime(const run_plan *plan) {
    if (tally->next + 1 == plan->count) return false;
    const bench_case *row = plan->rows[tally->next], *next = plan->rows[tally->next + 1];
    return row->steps->shares_runtime && next->steps == row->steps &&
           next->backend == row->backend && next->may_interpret == row->may_interpret;
}

static void run_case(const run_plan *plan, const bench_case *row) {
    static nd_runtime *shared;
    bench b = {
        .row = row, .quick = plan->quick, .open = plan->open, .baseline_name = row->baseline};
    b.without_baseline = plan->without_baseline && row->steps->baseline_is_optional;
    b.budget_seconds = plan->budget_seconds;
    b.size = plan->quick ? row->size / 4 : row->size;
    progress_step(tally->next + 1, plan->count, "%s", row->name);
    open_runtime(&b, shared);
    bool applies =
        !row->backend || strcmp(row->backend, b.backend) == 0 || (b.quick && row->quick_anywhere);
    if (applies) run_steps(&b);
    progress_hide();
    shared = next_case_shares_runtime(plan) ? b.rt : NULL;
    if (!shared) nd_close(b.rt);
    if (applies) {
        report_result(&b, plan->json);
        tally->measured++;
    } else {
        char reason[160];
        snprintf(reason, sizeof reason, "needs the %s back end, not %s", row->backend, b.backend);
        report_absence(row, "skipped", reason, plan->json);
    }
}

static unsigned limit_seconds(const run_plan *plan) {
    unsigned own = tally->next < plan->count ? plan->rows[tally->next]->limit_seconds : 0;
    return own ? own : CASE_LIMIT_SECONDS;
}

static _Noreturn void work(const run_plan *plan) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    for (; tally->next < plan->count; tally->next++) {
        /* A case that is alone holds up no other, and may be under a profiler. */
        if (plan->count > 1) alarm(limit_seconds(plan));
        run_case(plan, plan->rows[tally->next]);
    }
    exit(cli_finish(CLI_EXIT_OK));
}

static void report_failure(const run_plan *plan, int wait_status) {
    progress_hide();
    char *reason = tally->failure;
    size_t capacity = sizeof tally->failure;
    if (WIFSIGNALED(wait_status) && WTERMSIG(wait_status) == SIGALRM)
        snprintf(reason, capacity, "took more than %u s", limit_seconds(plan));
    else if (WIFSIGNALED(wait_status))
        snprintf(reason, capacity, "%s", strsignal(WTERMSIG(wait_status)));
    else if (!*reason)
        snprintf(reason, capacity, "exited with %d", WEXITSTATUS(wait_status));

    if (tally->next < plan->count) {
        const bench_case *row = plan->rows[tally->next++];
        report_absence(row, "failed", reason, plan->json);
        cli_failure("%s: %s", row->name, reason);
    } else {
        cli_failure("after the last case: %s", reason);
    }
    *reason = '\0';
}

int run_cases(const run_plan *plan) {
    tally = mmap(NULL, sizeof *tally, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (tally == MAP_FAILED) return cli_failure("mmap: %s", strerror(errno));
    report_heading(plan->json);
    int code = CLI_EXIT_OK;
    while (tally->next < plan->count) {
        fflush(stdout);
        pid_t worker = fork();
        if (worker == 0) work(plan);
        int status = 0;
        if (worker < 0 || waitpid(worker, &status, 0) < 0)
            return cli_failure("cannot run a worker process: %s", strerror(errno));
        if (status != 0) {
            report_failure(plan, status);
            code = CLI_EXIT_FAILED;
        }
    }
    if (code == CLI_EXIT_OK && tally->measured == 0) return cli_failure("every case was skipped");
    return code;
}
