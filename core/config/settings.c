/* inih splits a line at 199 bytes, takes an indented line to continue the one above, and knows
 * neither quotes nor a trailing '#'. Its switches for these are process-wide, so they are the
 * host's. It therefore gets each line unindented and only up to the value, which is cut out here.
 */
#include "settings.h"

#include "fail.h"
#include "names.h"

#include <errno.h>
#include <ini.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define BYTE_ORDER_MARK "\xEF\xBB\xBF"
#define NO_BREAK_SPACE "\xC2\xA0"

typedef struct reader {
    nd_settings *settings;
    nd_arena *arena;
    const char *name;
    nd_source source;
    char *rest; /* the lines not yet read */
    int line;
    const char *value; /* of the current line; NULL on a heading */
    bool awaited;      /* inih has yet to report the current line */
    const char *nudge; /* a line of our own that inih gets next, or NULL */
    nd_status status;
} reader;

static nd_status add(nd_settings *settings, nd_arena *arena, nd_setting given) {
    nd_setting *setting = nd_arena_allocate(arena, 1, sizeof *setting);
    char *section = nd_arena_print(arena, "%s", given.section);
    char *key = given.key ? nd_arena_print(arena, "%s", given.key) : NULL;
    if (!setting || !section || (given.key && !key) || !given.origin) return nd_fail_no_memory();
    *setting = given;
    setting->section = nd_name_lower(nd_text_trim(section));
    if (key) setting->key = nd_name_lower(nd_text_trim(key));
    *(settings->last ? &settings->last->next : &settings->first) = setting;
    settings->last = setting;
    return ND_OK;
}

static nd_status fail_line(const reader *self, const char *problem) {
    return nd_fail(ND_ERROR_CONFIG, "%s:%d: %s", self->name, self->line, problem);
}

static nd_status fail_syntax(const reader *self) {
    return fail_line(self, "expected '[section]' or 'key = value'");
}

static bool is_blank(char letter) { return letter != '\0' && strchr(ND_BLANKS, letter); }

static bool is_comment_mark(char letter) { return letter == '#' || letter == ';'; }

static bool is_empty_line(const char *text) {
    text += strspn(text, ND_BLANKS);
    return *text == '\0' || is_comment_mark(*text);
}

/* Text pasted from a web page has no-break spaces, which nobody can see. They come out plain. */
static char take_letter(const char **text) {
    if (strncmp(*text, NO_BREAK_SPACE, 2) != 0) return *(*text)++;
    *text += 2;
    return ' ';
}

static char peek_letter(const char *text) { return take_letter(&text); }

/* Drops the comment, the quotes and the outer blanks, in place. */
static nd_status cut_value(reader *self, char *text) {
    const char *in = text;
    while (is_blank(peek_letter(in))) take_letter(&in);
    char *out = text, *end = text;
    bool may_quote = true, in_path = false;
    while (*in) {
        if (may_quote && (*in == '"' || *in == '\'')) {
            const char *close = strchr(in + 1, *in);
            if (!close) return fail_line(self, "the closing quote is missing");
            for (in++; in < close;) *out++ = *in++;
            in++;
            end = out;
            may_quote = false;
            continue;
        }
        bool inside_path = in_path && in[1] != '\0' && !is_blank(peek_letter(in + 1));
        if (is_comment_mark(*in) && !inside_path) break;
        char letter = take_letter(&in);
        *out++ = letter;
        in_path = letter == '/' || (in_path && !is_blank(letter));
        if (is_blank(letter)) continue;
        may_quote = letter == ',';
        end = out;
    }
    *end = '\0';
    self->value = text;
    return ND_OK;
}

/* Stops at the value, where that depends on the quotes. */
static void make_spaces_plain(char *line) {
    char *out = line;
    const char *in = line;
    while (*in && *in != '=' && *in != ':') *out++ = take_letter(&in);
    memmove(out, in, strlen(in) + 1);
}

/* Ends at LF, CR or CRLF. */
static char *take_line(reader *self) {
    char *line = self->rest, *end = line + strcspn(line, "\r\n");
    self->rest = end + (*end != '\0') + (end[0] == '\r' && end[1] == '\n');
    *end = '\0';
    self->line++;
    make_spaces_plain(line);
    return line + strspn(line, ND_BLANKS);
}

/* Writes what inih is to see of a line that is not empty. */
static nd_status prepare_line(reader *self, char *line, char *buffer, size_t capacity) {
    bool heading = *line == '[';
    char *mark = strpbrk(line, heading ? "]" : "=:");
    if (!mark) return fail_syntax(self);
    if (heading && !is_empty_line(mark + 1))
        return fail_line(self, "only a comment may follow '[section]' on its line");
    self->value = NULL;
    if (!heading) ND_TRY(cut_value(self, mark + 1));
    *mark = '\0';
    const char *name = nd_text_trim(line + heading);
    if (*name == '\0') return fail_syntax(self);
    if (strlen(name) > ND_MAX_NAME) return fail_line(self, "the name is too long to be known");
    snprintf(buffer, capacity, heading ? "[%s]\n" : "%s=\n", name);
    self->nudge = heading ? "=" : NULL; /* inih reports a heading only along with a key */
    self->awaited = true;
    return ND_OK;
}

static char *feed_inih(char *buffer, int capacity, void *stream) {
    reader *self = stream;
    if (self->nudge) {
        snprintf(buffer, (size_t)capacity, "%s\n", self->nudge);
        self->nudge = NULL;
        return buffer;
    }
    if (self->awaited) self->status = fail_syntax(self);
    while (self->status == ND_OK && *self->rest) {
        char *line = take_line(self);
        if (is_empty_line(line)) continue;
        self->status = prepare_line(self, line, buffer, (size_t)capacity);
        if (self->status == ND_OK) return buffer;
    }
    return NULL;
}

static int take_from_inih(void *user, const char *section, const char *key, const char *value) {
    reader *self = user;
    (void)value;
    self->awaited = false;
    nd_setting setting = {.section = section, .value = self->value, .source = self->source};
    setting.key = self->value ? key : NULL;
    setting.origin = nd_arena_print(self->arena, "%s:%d", self->name, self->line);
    self->status = add(self->settings, self->arena, setting);
    return self->status == ND_OK;
}

static nd_status add_ini(reader self, const char *text, size_t length) {
    if (length > ND_MAX_INI_BYTES)
        return nd_fail(ND_ERROR_CONFIG, "%s: a configuration may be %d MiB at most", self.name,
                       ND_MAX_INI_BYTES >> 20);
    if (memchr(text, '\0', length))
        return nd_fail(ND_ERROR_CONFIG, "%s: holds NUL bytes, as UTF-16 does; save it as UTF-8",
                       self.name);
    self.rest = nd_arena_print(self.arena, "%.*s", (int)length, text);
    if (!self.rest) return nd_fail_no_memory();
    size_t mark_length = strlen(BYTE_ORDER_MARK);
    if (strncmp(self.rest, BYTE_ORDER_MARK, mark_length) == 0) self.rest += mark_length;
    self.nudge = ""; /* inih would take a byte order mark off its first line, wherever that was */
    int result = ini_parse_stream(feed_inih, &self, take_from_inih, &self);
    ND_TRY(self.status);
    if (result == 0) return ND_OK;
    return result < 0 ? nd_fail_no_memory() : fail_syntax(&self);
}

static nd_status read_file(const char *path, char *text, size_t capacity, size_t *length) {
    FILE *file = fopen(path, "rbe");
    *length = file ? fread(text, 1, capacity, file) : 0;
    bool failed = !file || ferror(file);
    int cause = errno;
    if (file) fclose(file);
    if (!failed) return ND_OK;
    return nd_fail(ND_ERROR_CONFIG, "cannot read the configuration '%s': %s", path,
                   strerror(cause));
}

nd_status nd_settings_add_file(nd_settings *settings, nd_arena *arena, const char *path) {
    char *text = malloc(ND_MAX_INI_BYTES + 1);
    if (!text) return nd_fail_no_memory();
    size_t length;
    nd_status status = read_file(path, text, ND_MAX_INI_BYTES + 1, &length);
    reader self = {.settings = settings, .arena = arena, .name = path, .source = ND_SOURCE_FILE};
    if (status == ND_OK) status = add_ini(self, text, length);
    free(text);
    return status;
}

nd_status nd_settings_add_text(nd_settings *settings, nd_arena *arena, const char *text) {
    reader self = {.settings = settings, .arena = arena, .name = "text", .source = ND_SOURCE_TEXT};
    return add_ini(self, text, strnlen(text, ND_MAX_INI_BYTES + 1));
}

nd_status nd_settings_add_override(nd_settings *settings, nd_arena *arena, const char *override) {
    char *rest = nd_arena_print(arena, "%s", override);
    if (!rest) return nd_fail_no_memory();
    char *key = strsep(&rest, "=");
    const char *section = strsep(&key, ".");
    if (!rest || !key)
        return nd_fail(ND_ERROR_CONFIG, "override '%.200s': expected section.key=value", override);
    return add(
        settings, arena,
        (nd_setting){NULL, section, key, nd_text_trim(rest), "override", ND_SOURCE_OVERRIDE});
}
