/* ndrun OP INPUT... [-o FILE]...: runs one operation on arrays in files. */
#include "checks.h"
#include "cli.h"
#include "clock.h"
#include "operations.h"
#include "progress.h"
#include "report.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct request {
    const operation *op;
    char **input_paths;
    int input_count;
    const char *output_paths[MAX_RESULTS];
    int output_count; /* may be more than were kept */
    bool trusts_lower_triangle;
    job work;
    size_t steps_begun;
} request;

enum { OPTION_OUTPUT, OPTION_AXIS, OPTION_LOWER };

static const cli_option options[] = {
    [OPTION_OUTPUT] = {"output", 'o', "FILE", "save a result, in the format that FILE names"},
    [OPTION_AXIS] = {"axis", 0, "N", "the axis to work along, for an OP that takes one"},
    [OPTION_LOWER] = {"lower", 0, NULL, "for cholesky and eigh: use the lower triangle alone"},
};

static int take_option(void *user, size_t option, const char *argument) {
    request *self = user;
    if (option == OPTION_OUTPUT) {
        if (self->output_count < MAX_RESULTS) self->output_paths[self->output_count] = argument;
        self->output_count++;
        return CLI_CONTINUE;
    }
    if (option == OPTION_LOWER) {
        self->trusts_lower_triangle = true;
        return CLI_CONTINUE;
    }
    char *end;
    long axis = strtol(argument, &end, 10);
    if (end == argument || *end || axis < -ND_MAX_RANK || axis >= ND_MAX_RANK)
        return cli_usage_error("--axis takes an integer from %d to %d, not '%s'", -ND_MAX_RANK,
                               ND_MAX_RANK - 1, argument);
    self->work.has_axis = true;
    self->work.axis = (int)axis;
    return CLI_CONTINUE;
}

typedef struct synopsis {
    char text[80];
} synopsis;

static synopsis describe_call(const operation *op) {
    synopsis call;
    char *end = stpcpy(call.text, op->name);
    for (int i = 0, count = count_inputs(op); i < count; i++)
        end +=
            sprintf(end, i >= count - count_optional_inputs(op) ? " [%s]" : " %s", op->inputs[i]);
    stpcpy(end, op->takes_axis ? " [--axis N]" : "");
    return call;
}

/* The caller frees the text, which is NULL when memory is short. */
static char *make_usage(void) {
    char *text = NULL;
    size_t length;
    FILE *out = open_memstream(&text, &length);
    if (!out) return NULL;
    fputs("OP INPUT... [-o FILE]...\n\n"
          "Runs one operation on .npy, .mtx, .csv or .tsv files, which may be in gzip, or on\n"
          "FILE.npz:NAME. Prints the device, the shapes, the time and, without -o, an excerpt of\n"
          "the result. Give one -o for each result.\n\nOPs:\n",
          out);
    for (size_t i = 0; i < operation_count; i++)
        fprintf(out, "  %-22s %s\n", describe_call(&operations[i]).text, operations[i].help);
    fclose(out);
    return text;
}

static int check_request(request *self, const cli_arguments *arguments) {
    if (arguments->operand_count == 0) return cli_usage_error("an OP is needed");
    const char *name = arguments->operands[0];
    const operation *op = operations;
    while (strcmp(op->name, name) != 0)
        if (++op == operations + operation_count) return cli_usage_error("unknown OP '%s'", name);
    self->op = op;
    self->input_paths = arguments->operands + 1;
    self->input_count = arguments->operand_count - 1;

    int missing = count_inputs(op) - self->input_count;
    if (missing < 0 || missing > count_optional_inputs(op))
        return cli_usage_error("wrong number of inputs for: %s", describe_call(op).text);
    if (self->output_count > (op->first_result_suffices ? 1 : 0) &&
        self->output_count != count_results(op))
        return cli_usage_error("%s takes one -o for each result, which is %d, not %d", name,
                               count_results(op), self->output_count);
    if (self->work.has_axis && !op->takes_axis) return cli_usage_error("%s takes no --axis", name);
    if (self->trusts_lower_triangle && !reads_lower_triangle(op))
        return cli_usage_error("%s takes no --lower", name);
    return CLI_CONTINUE;
}

/* The report makes way when a result is sent down the standard output. */
static FILE *choose_report_stream(const request *self) {
    struct stat standard, output;
    if (fstat(STDOUT_FILENO, &standard) != 0 || S_ISCHR(standard.st_mode)) return stdout;
    for (int i = 0; i < self->output_count; i++)
        if (stat(self->output_paths[i], &output) == 0 && output.st_dev == standard.st_dev &&
            output.st_ino == standard.st_ino)
            return stderr;
    return stdout;
}

static int count_loaded_inputs(const request *self) {
    return self->op->make_last_input ? count_inputs(self->op) : self->input_count;
}

/* The steps are the device, each input, the operation, the residual and the outputs. */
static void begin_step(request *self, const char *action, const char *subject) {
    size_t count = 2 + (size_t)count_loaded_inputs(self) + (self->op->residual != NULL) +
                   (self->output_count > 0);
    progress_step(++self->steps_begun, count, "%s %s", action, subject);
}

/* The file may be the terminal itself. */
static void make_way_for(const char *path) {
    struct stat file;
    if (stat(path, &file) == 0 && S_ISCHR(file.st_mode)) progress_hide();
}

/* Like the other steps, this returns false with the cause in the thread's ndrt error. */
static bool load_inputs(request *self, FILE *out) {
    const operation *op = self->op;
    job *work = &self->work;
    for (int i = 0; i < count_loaded_inputs(self); i++) {
        bool given = i < self->input_count;
        const char *origin = given ? self->input_paths[i] : op->made_input_name;
        begin_step(self, given ? "reading" : "making", origin);
        if (given) make_way_for(origin);
        work->inputs[i] = given ? nd_load(work->rt, origin) : op->make_last_input(work);
        if (!work->inputs[i]) return false;
        /* One that does not fit stays on the host, from where a product takes it in tiles. */
        nd_status moved = nd_move(work->inputs[i], 0);
        if (moved != ND_OK && moved != ND_ERROR_OUT_OF_MEMORY) return false;
        report_array(out, op->inputs[i], work->inputs[i], origin);
    }
    return true;
}

static bool compute(request *self, double *milliseconds) {
    const operation *op = self->op;
    job *work = &self->work;
    begin_step(self, "computing", op->name);
    if (reads_lower_triangle(op) && !self->trusts_lower_triangle && !check_symmetry(op, work))
        return false;
    if (op->uses_blas && nd_warm_up(work->rt) != ND_OK) return false;
    if (nd_sync(work->rt) != ND_OK) return false;
    double start = seconds_now();
    op->run(work);
    for (int i = 0; i < count_results(op); i++)
        if (nd_eval(work->results[i]) != ND_OK) return false;
    if (nd_sync(work->rt) != ND_OK) return false;
    *milliseconds = 1e3 * (seconds_now() - start);
    for (int i = 0; i < count_results(op); i++)
        if (nd_check(work->results[i]) != ND_OK) return false;
    return check_results(op, work);
}

static bool report_results(request *self, FILE *out, double milliseconds) {
    const operation *op = self->op;
    for (int i = 0; i < count_results(op); i++) {
        report_array(out, op->results[i], self->work.results[i], self->output_paths[i]);
        if (self->output_count == 0 && report_excerpt(out, self->work.results[i]) != ND_OK)
            return false;
    }
    report_line(out, "time", "%.3f ms", milliseconds);
    if (!op->residual) return true;
    begin_step(self, "computing", "the residual");
    double residual;
    if (op->residual(&self->work, &residual) != ND_OK) return false;
    bool has_option = op->formula_with_last_input && self->input_count == count_inputs(op);
    report_line(out, "residual", "%.3g, scaled as %s", residual,
                has_option ? op->formula_with_last_input : op->residual_formula);
    return true;
}

static bool save_results(request *self) {
    if (self->output_count == 0) return true;
    begin_step(self, "writing", self->output_count == 1 ? self->output_paths[0] : "the results");
    for (int i = 0; i < self->output_count; i++) make_way_for(self->output_paths[i]);
    return nd_save_many((size_t)self->output_count, self->work.results, self->output_paths) ==
           ND_OK;
}

/* Saving comes last, so that nothing can fail once a file has been replaced. */
static int run(request *self) {
    FILE *out = choose_report_stream(self);
    double milliseconds = 0;
    if (report_device(out, self->work.rt) != ND_OK || !load_inputs(self, out) ||
        !compute(self, &milliseconds) || !report_results(self, out, milliseconds))
        return cli_library_error();
    if (fflush(out) != 0 || ferror(out)) return cli_failure("cannot write the report: %m");
    return save_results(self) ? CLI_EXIT_OK : cli_library_error();
}

static int open_and_run(request *self, const nd_open_options *open) {
    progress_open("ndrun");
    begin_step(self, "starting", "the device");
    /* One operation needs few of the kernels that a warm-up would load. */
    const char *overrides[1 + CLI_MAX_OVERRIDES] = {"kernels.preload=false"};
    for (size_t i = 0; i < open->override_count; i++) overrides[1 + i] = open->overrides[i];
    nd_open_options own = *open;
    own.overrides = overrides;
    own.override_count++;
    self->work.rt = nd_open_with(&own);
    int code = self->work.rt ? run(self) : cli_library_error();
    progress_hide();
    nd_close(self->work.rt);
    progress_close();
    return code;
}

int main(int argc, char **argv) {
    setvbuf(stdout, NULL, _IOLBF, 0);
    char *usage = make_usage();
    const cli_tool tool = {"ndrun", usage ? usage : "OP INPUT...\n", options,
                           sizeof options / sizeof options[0], take_option};
    request self = {0};
    cli_arguments arguments;
    int code = cli_parse(&tool, &self, argc, argv, &arguments);
    if (code == CLI_CONTINUE) code = check_request(&self, &arguments);
    if (code == CLI_CONTINUE && self.op) code = open_and_run(&self, &arguments.open);
    free(usage);
    return cli_finish(code);
}
