/* Reads the subscripts of nd_einsum into a contraction. */
#include "contraction.h"
#include "elementwise.h"

#include <inttypes.h>
#include <limits.h>
#include <nd/tensor.h>
#include <string.h>

/* A symbol is a letter, or under ND_MAX_RANK an axis of "...", counted from its last. */
enum { SYMBOLS = 'z' + 1 };

typedef struct term {
    int count, dots_at; /* of the letters; -1 without "..." */
    int letters[ND_MAX_RANK];
} term;

typedef struct parser {
    const char *next;
    nd_contraction *contraction;
    int label_count, dotted_axes;
    int uses[SYMBOLS], labels[SYMBOLS];
} parser;

static bool is_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }

static bool skip(parser *self, const char *text) {
    self->next += strspn(self->next, " ");
    if (strncmp(self->next, text, strlen(text)) != 0) return false;
    self->next += strlen(text);
    return true;
}

static nd_status read_term(parser *self, term *read) {
    *read = (term){.dots_at = -1};
    for (;;) {
        if (skip(self, "...")) {
            if (read->dots_at >= 0) return nd_fail(ND_ERROR_ARGUMENT, "a term has \"...\" twice");
            read->dots_at = read->count;
        } else if (!is_letter(*self->next)) {
            return ND_OK;
        } else if (read->count == ND_MAX_RANK) {
            return nd_fail(ND_ERROR_SHAPE, "a term has more than %d letters", ND_MAX_RANK);
        } else {
            read->letters[read->count++] = (unsigned char)*self->next++;
        }
    }
}

static int symbol_at(const term *given, int rank, int axis) {
    int dots = rank - given->count;
    if (axis < given->dots_at) return given->letters[axis];
    if (given->dots_at >= 0 && axis < given->dots_at + dots)
        return given->dots_at + dots - 1 - axis;
    return given->letters[axis - dots];
}

static nd_status refuse_extents(int symbol, int64_t known, int64_t extent) {
    char letter[] = {(char)symbol, 0};
    return nd_fail(ND_ERROR_SHAPE, "the axis %s has the extents %" PRId64 " and %" PRId64,
                   symbol < ND_MAX_RANK ? "under \"...\"" : letter, known, extent);
}

static nd_status bind_axis(parser *self, nd_factor *factor, int symbol) {
    if (self->uses[symbol]++ == 0) {
        if (self->label_count == ND_MAX_LABELS)
            return nd_fail(ND_ERROR_SHAPE, "there are more than %d different axes", ND_MAX_LABELS);
        self->contraction->extents[self->labels[symbol] = self->label_count++] = 1;
    }
    const int64_t *extents = factor->array->view.shape->extents;
    int axis = factor->labels.rank++, label = factor->labels.of[axis] = self->labels[symbol];
    for (int other = 0; other < axis; other++)
        if (factor->labels.of[other] == label && extents[other] != extents[axis])
            return refuse_extents(symbol, extents[other], extents[axis]);
    int64_t *known = &self->contraction->extents[label];
    if (*known == 1) *known = extents[axis];
    if (extents[axis] == 1 || extents[axis] == *known) return ND_OK;
    return refuse_extents(symbol, *known, extents[axis]);
}

static nd_status read_factor(parser *self, int index) {
    nd_factor *factor = &self->contraction->factors[index];
    const nd_shape *shape = factor->array->view.shape;
    term given;
    ND_TRY(read_term(self, &given));
    if (*self->next && *self->next != ',' && *self->next != '-')
        return nd_fail(ND_ERROR_ARGUMENT, "term %d has what is neither a letter nor \"...\"",
                       index);
    int dots = shape->rank - given.count;
    if (dots < 0 || (dots > 0 && given.dots_at < 0))
        return nd_fail(ND_ERROR_SHAPE, "array %d has shape %s, and its term has %d letters", index,
                       nd_shape_text(shape).text, given.count);
    if (dots > self->dotted_axes) self->dotted_axes = dots;
    for (int axis = 0; axis < shape->rank; axis++)
        ND_TRY(bind_axis(self, factor, symbol_at(&given, shape->rank, axis)));
    return ND_OK;
}

/* Without "->", the result has the axes of "...", and then the letters that occur once, in order.
 */
static nd_status imply_result(const parser *self, term *result) {
    *result = (term){0};
    for (int letter = 'A'; letter < SYMBOLS; letter++) {
        if (self->uses[letter] != 1) continue;
        if (result->count == ND_MAX_RANK)
            return nd_fail(ND_ERROR_SHAPE, "the result would have more than %d axes", ND_MAX_RANK);
        result->letters[result->count++] = letter;
    }
    return ND_OK;
}

static nd_status read_result(parser *self) {
    term given;
    ND_TRY(skip(self, "->") ? read_term(self, &given) : imply_result(self, &given));
    if (*self->next)
        return nd_fail(ND_ERROR_ARGUMENT, "cannot read the subscripts from \"%.20s\" on",
                       self->next);
    if (given.dots_at < 0 && self->dotted_axes > 0)
        return nd_fail(ND_ERROR_ARGUMENT, "the result needs the \"...\" that the arrays have");
    nd_labels *result = &self->contraction->result;
    result->rank = given.count + self->dotted_axes;
    if (result->rank > ND_MAX_RANK)
        return nd_fail(ND_ERROR_SHAPE, "the result would have more than %d axes", ND_MAX_RANK);
    for (int axis = 0; axis < result->rank; axis++) {
        int symbol = symbol_at(&given, result->rank, axis);
        if (self->uses[symbol] <= 0)
            return nd_fail(ND_ERROR_ARGUMENT, "the result has the letter %c%s", symbol,
                           self->uses[symbol] ? " twice" : ", and no array does");
        self->uses[symbol] = -1;
        result->of[axis] = self->labels[symbol];
    }
    return ND_OK;
}

static nd_status read_subscripts(const char *subscripts, nd_contraction *contraction) {
    parser self = {.next = subscripts, .contraction = contraction};
    int terms = 1;
    for (const char *c = subscripts; *c && *c != '-' && terms < INT_MAX; c++) terms += *c == ',';
    if (terms != contraction->count)
        return nd_fail(ND_ERROR_ARGUMENT, "there are %d terms for %d arrays", terms,
                       contraction->count);
    for (int i = 0; i < terms; i++) {
        ND_TRY(read_factor(&self, i));
        (void)skip(&self, ",");
    }
    return read_result(&self);
}

nd_array *nd_einsum(const char *subscripts, size_t count, nd_array *const *arrays) {
    if (!subscripts || !arrays || count == 0 || count > ND_MAX_FACTORS) {
        nd_set_error(ND_ERROR_ARGUMENT, "einsum: it takes subscripts, and from 1 to %d arrays",
                     ND_MAX_FACTORS);
        return NULL;
    }
    if (!nd_compose_begin("einsum", (const nd_array *const *)arrays, count)) return NULL;
    nd_contraction contraction = {.name = "einsum", .count = (int)count};
    for (size_t i = 0; i < count; i++) contraction.factors[i].array = arrays[i];
    bool is_valid = read_subscripts(subscripts, &contraction) == ND_OK;
    return nd_compose_end("einsum", arrays[0]->rt, is_valid ? nd_contract(&contraction) : NULL);
}
