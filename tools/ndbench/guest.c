/* A guest is this program run again, with a socket for its standard input. */
#include "guest.h"

#include "first_calls.h"

#include <errno.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#define GUEST_VARIABLE "NDBENCH_GUEST"

static void need_zero(int error) {
    if (error != 0) bench_fail("cannot start a guest process: %s", strerror(error));
}

static size_t length_of(char *const *list) {
    size_t length = 0;
    while (list[length]) length++;
    return length;
}

static bool is_named_in(char *const *list, size_t count, const char *variable) {
    for (size_t i = 0; i < count; i++)
        if (strncmp(list[i], variable, strcspn(variable, "=") + 1) == 0) return true;
    return false;
}

/* Of two variables with one name, the later stays. */
static char **environment_with(char *const *variables) {
    size_t given = length_of(variables), inherited = length_of(environ), count = 0;
    char **list = bench_malloc((given + inherited + 2) * sizeof *list);
    list[count++] = GUEST_VARIABLE "=1";
    for (size_t i = given + inherited; i-- > 0;) {
        char *variable = i < inherited ? environ[i] : variables[i - inherited];
        if (!is_named_in(list, count, variable)) list[count++] = variable;
    }
    list[count] = NULL;
    return list;
}

guest guest_start(char *const *variables) {
    guest g = {.log = tmpfile()};
    int ends[2];
    if (!g.log || socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
        bench_fail("cannot connect to a guest process: %s", strerror(errno));
    posix_spawn_file_actions_t files;
    need_zero(posix_spawn_file_actions_init(&files));
    need_zero(posix_spawn_file_actions_adddup2(&files, ends[1], STDIN_FILENO));
    need_zero(posix_spawn_file_actions_adddup2(&files, fileno(g.log), STDOUT_FILENO));
    need_zero(posix_spawn_file_actions_adddup2(&files, fileno(g.log), STDERR_FILENO));
    char **environment = environment_with(variables);
    need_zero(posix_spawn(&g.process, "/proc/self/exe", &files, NULL, (char *[]){"ndbench", NULL},
                          environment));
    free(environment);
    posix_spawn_file_actions_destroy(&files);
    close(ends[1]);
    g.channel = ends[0];
    return g;
}

static const char *read_log(const guest *g) {
    static char text[8192];
    ssize_t length = pread(fileno(g->log), text, sizeof text - 1, 0);
    text[length > 0 ? length : 0] = '\0';
    return text;
}

double guest_ask(const guest *g, guest_request request) {
    double answer = 0;
    kill(g->process, SIGCONT);
    if (send(g->channel, &request, sizeof request, MSG_NOSIGNAL) != sizeof request ||
        recv(g->channel, &answer, sizeof answer, 0) != sizeof answer)
        bench_fail("a guest process ended early: %s", read_log(g));
    kill(g->process, SIGSTOP);
    return answer;
}

const char *guest_finish(guest *g) {
    int status = -1;
    close(g->channel);
    kill(g->process, SIGCONT);
    waitpid(g->process, &status, 0);
    const char *text = read_log(g);
    if (status != 0) bench_fail("a guest process failed: %s", text);
    fclose(g->log);
    *g = (guest){0};
    return text;
}

/* A guest never reaches main. Its libraries' constructors have all run by now. */
__attribute__((constructor)) static void serve_if_guest(void) {
    if (!getenv(GUEST_VARIABLE)) return;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    guest_request request;
    while (recv(STDIN_FILENO, &request, sizeof request, 0) == sizeof request) {
        double answer = request.first_calls ? first_call_perform(request) : guest_perform(request);
        if (send(STDIN_FILENO, &answer, sizeof answer, 0) != sizeof answer) exit(1);
    }
    exit(0);
}
