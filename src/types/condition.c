/* Checks and tests a parsed condition. */
#include "types/condition_tree.h"

#include "base/json_writer.h"
#include "base/map.h"

#include <math.h>

/* In this order, `and` is the lesser of two and `or` the greater. */
typedef enum truth { NO, UNKNOWN, YES } truth;

static const char *kind_text(value_kind kind)
{
    return kind == VALUE_FLOAT    ? "a number"
           : kind == VALUE_STRING ? "text"
           : kind == VALUE_BOOL   ? "a bool"
                                  : "a message";
}

static status check_function(const operand *side, path_end *end, error *err)
{
    bool numbers = end->kind == VALUE_FLOAT || end->kind == VALUE_NONE;
    if (side->function == FN_LEN && !end->many && end->kind && end->kind != VALUE_STRING)
        return error_set(err, ERR_INPUT, "%s needs an array or text, and %s is %s", side->text,
                         side->path.text, kind_text(end->kind));
    if (side->function != FN_LEN && !numbers)
        return error_set(err, ERR_INPUT, "%s needs numbers, and %s holds %s", side->text,
                         side->path.text, kind_text(end->kind));
    *end = (path_end){VALUE_FLOAT, .many = end->many && side->function == FN_ABS};
    return OK;
}

static status check_operand(const operand *side, const ros_type *type, subject of, path_end *end,
                            error *err)
{
    value_kind literal = side->literal.kind;
    if (literal) {
        *end = (path_end){.kind = literal == VALUE_INT || literal == VALUE_UINT ? VALUE_FLOAT
                                                                                : literal};
        return OK;
    }
    status rc = type ? path_check_type(&side->path, type, end, err)
                     : path_check_message(&side->path, path_root(&side->path, of), end, err);
    return rc || !side->function ? rc : check_function(side, end, err);
}

static status check_comparison(const condition *c, const ros_type *type, subject of, error *err)
{
    const operand *sides = c->sides;
    path_end ends[2];
    for (size_t i = 0; i < 2; i++) {
        status rc = check_operand(&sides[i], type, of, &ends[i], err);
        if (rc)
            return i && rc == ERR_INPUT
                       ? error_set(err, rc, "%s. To compare with text, put it in quotes", err->text)
                       : rc;
        if (ends[i].kind == VALUE_OBJECT)
            return error_set(err, ERR_INPUT, "%s is a message; compare one of its fields",
                             sides[i].text);
    }
    if (sides[0].literal.kind && sides[1].literal.kind)
        return error_set(err, ERR_INPUT, "%s and %s are both constants; name a field, unquoted",
                         sides[0].text, sides[1].text);
    if (ends[0].many && ends[1].many)
        return error_set(err, ERR_INPUT, "%s and %s are both lists; one must be a single value",
                         sides[0].text, sides[1].text);
    value_kind kind = ends[0].kind ? ends[0].kind : ends[1].kind;
    if (ends[1].kind && ends[1].kind != kind)
        return error_set(err, ERR_INPUT, "%s is %s and cannot be compared with %s, which is %s",
                         sides[0].text, kind_text(kind), sides[1].text, kind_text(ends[1].kind));
    if (c->relation == CONTAINS && kind && kind != VALUE_STRING)
        return error_set(err, ERR_INPUT, "`contains` needs text, and %s is %s; == tests each item",
                         sides[0].text, kind_text(kind));
    return OK;
}

static status check(const condition *c, const ros_type *type, subject of, error *err)
{
    if (c->kind == NODE_COMPARE)
        return check_comparison(c, type, of, err);
    status rc = check(c->left, type, of, err);
    return rc || !c->right ? rc : check(c->right, type, of, err);
}

status condition_check(const condition *c, const ros_type *type, error *err)
{
    return type ? check(c, type, (subject){0}, err) : OK;
}

/* A value as it is compared. A long double holds every 64-bit integer exactly. */
typedef struct term {
    value text;
    long double number;
    bool float32;
} term;

static term term_of(value v, function f)
{
    long double number = v.kind == VALUE_UINT  ? (long double)value_uint(v)
                         : v.kind == VALUE_INT ? (long double)value_int(v)
                                               : (long double)value_number(v);
    /* A range sensor says +inf for no reading, but -inf for an obstacle too close to measure. */
    if (number == INFINITY)
        number = NAN;
    return (term){v, f == FN_ABS ? fabsl(number) : number, value_is_float32(v)};
}

typedef struct gathering {
    function function;
    bool plural;
    spread numbers;
    size_t length;
    bool found;
} gathering;

static void gather(void *context, value v)
{
    gathering *g = context;
    buf scratch = {0};
    g->found |= v.kind != VALUE_NONE;
    if (g->function != FN_LEN)
        spread_add(&g->numbers, v);
    else if (v.kind == VALUE_STRING && !g->plural)
        g->length += value_string(v, &scratch).size;
    else if (v.kind == VALUE_ARRAY || v.kind == VALUE_BYTES)
        g->length += value_count(v);
    else
        g->length += v.kind != VALUE_NONE;
    buf_free(&scratch);
}

static bool is_reduced(const operand *side)
{
    return side->function && side->function != FN_ABS;
}

/* The value of min, max, mean or len. */
static term reduce(const operand *side, subject of)
{
    gathering g = {.function = side->function, .plural = side->path.plural};
    (side->function == FN_LEN ? path_visit : path_visit_readings)(
        &side->path, path_root(&side->path, of), gather, &g);
    const spread *s = &g.numbers;
    if (side->function == FN_LEN)
        return (term){.number = g.found || g.plural ? (long double)g.length : NAN};
    if (side->function == FN_MIN && s->minus_infinity)
        return (term){.number = -INFINITY};
    if (!s->finite)
        return (term){.number = NAN};
    if (side->function == FN_MEAN)
        return (term){.number = s->sum / (double)s->finite, .float32 = s->float32};
    return (term){.number = side->function == FN_MIN ? s->min : s->max, .float32 = s->float32};
}

static unsigned compare_texts(value a, value b)
{
    buf scratch[2] = {0};
    span x = value_string(a, &scratch[0]), y = value_string(b, &scratch[1]);
    int order = memcmp(x.data, y.data, x.size < y.size ? x.size : y.size);
    if (!order)
        order = (x.size > y.size) - (x.size < y.size);
    unsigned outcome = order < 0 ? LESS : order ? GREATER : EQUAL;
    if (memmem(x.data, x.size, y.data, y.size))
        outcome |= CONTAINS;
    buf_free(&scratch[0]);
    buf_free(&scratch[1]);
    return outcome;
}

static truth compare(unsigned relation, const term *a, const term *b)
{
    if (a->text.kind == VALUE_STRING && b->text.kind == VALUE_STRING)
        return compare_texts(a->text, b->text) & relation ? YES : NO;
    long double x = a->number, y = b->number;
    if (isnan(x) || isnan(y))
        return UNKNOWN;
    if (a->float32 || b->float32) { /* so that a field shown as 0.1 equals 0.1 */
        x = (float)x;
        y = (float)y;
    }
    return (x < y ? LESS : x > y ? GREATER : EQUAL) & relation ? YES : NO;
}

/* The value of a side, unless that is a list. */
static bool single_term(const operand *side, subject of, term *out)
{
    if (is_reduced(side)) {
        *out = reduce(side, of);
        return true;
    }
    if (side->path.plural)
        return false;
    value v = side->literal.kind ? side->literal
                                 : path_get_reading(&side->path, path_root(&side->path, of));
    *out = term_of(v, side->function);
    return v.kind != VALUE_ARRAY && v.kind != VALUE_BYTES;
}

/* A comparison with a list holds if it holds for any item. */
typedef struct search {
    const condition *comparison;
    size_t list; /* which side */
    term terms[2];
    bool holds, known, seen;
} search;

static void offer(void *context, value v)
{
    search *s = context;
    if (v.kind == VALUE_ARRAY || v.kind == VALUE_BYTES) {
        for (value_walk w = value_items(v); !s->holds && value_next(&w);)
            offer(s, w.item);
        return;
    }
    s->terms[s->list] = term_of(v, s->comparison->sides[s->list].function);
    truth outcome = compare(s->comparison->relation, &s->terms[0], &s->terms[1]);
    s->holds |= outcome == YES;
    s->known |= outcome != UNKNOWN;
    s->seen = true;
}

static truth test_comparison(const condition *c, subject of)
{
    search s = {.comparison = c};
    bool left = single_term(&c->sides[0], of, &s.terms[0]);
    bool right = single_term(&c->sides[1], of, &s.terms[1]);
    if (left == right)
        return left ? compare(c->relation, &s.terms[0], &s.terms[1]) : UNKNOWN;
    s.list = left;
    const field_path *list = &c->sides[s.list].path;
    path_visit_readings(list, path_root(list, of), offer, &s);
    return s.holds ? YES : s.known || !s.seen ? NO : UNKNOWN;
}

static truth test(const condition *c, subject of)
{
    if (c->kind == NODE_COMPARE)
        return test_comparison(c, of);
    truth left = test(c->left, of);
    if (c->kind == NODE_NOT)
        return (truth)(YES - left);
    if (left == (c->kind == NODE_OR ? YES : NO))
        return left;
    truth right = test(c->right, of);
    return (c->kind == NODE_OR) == (right > left) ? right : left;
}

status condition_test(const condition *c, subject of, bool *holds, error *err)
{
    status rc = check(c, NULL, of, err);
    *holds = (rc == OK || rc == ERR_NOT_FOUND) && test(c, of) == YES;
    return *holds ? OK : rc;
}

bool condition_reads_summary(const condition *c)
{
    return c && (c->sides[0].path.in_summary || c->sides[1].path.in_summary ||
                 condition_reads_summary(c->left) || condition_reads_summary(c->right));
}

/* A list stands as its length, and its range if it holds numbers. */
static void write_list(buf *out, const operand *side, subject of)
{
    gathering numbers = {0}, items = {.function = FN_LEN, .plural = side->path.plural};
    path_visit_readings(&side->path, path_root(&side->path, of), gather, &numbers);
    path_visit(&side->path, path_root(&side->path, of), gather, &items);
    jw_object(out, NULL);
    jw_uint(out, "length", items.length);
    spread_write(out, &numbers.numbers);
    jw_end_object(out);
}

static void write_operand(buf *out, map *written, const operand *side, subject of)
{
    if (side->literal.kind)
        return;
    term t;
    bool is_single = single_term(side, of, &t);
    const char *name = is_single ? side->text : side->path.text;
    size_t before = written->count;
    out->failed |= !map_put(written, span_of(name));
    if (written->count == before)
        return;
    jw_key(out, name);
    if (!is_single)
        write_list(out, side, of);
    else if (!side->function)
        value_write(out, NULL, t.text);
    else if (side->function == FN_LEN && isfinite(t.number))
        jw_uint(out, NULL, (uint64_t)t.number);
    else if (t.float32)
        jw_float(out, NULL, (float)t.number);
    else
        jw_double(out, NULL, (double)t.number);
}

static void write_operands(buf *out, map *written, const condition *c, subject of)
{
    for (size_t i = 0; c->kind == NODE_COMPARE && i < 2; i++)
        write_operand(out, written, &c->sides[i], of);
    if (c->left)
        write_operands(out, written, c->left, of);
    if (c->right)
        write_operands(out, written, c->right, of);
}

void condition_write_values(buf *out, const char *key, const condition *c, subject of)
{
    map written = {0};
    jw_object(out, key);
    write_operands(out, &written, c, of);
    jw_end_object(out);
    map_free(&written, NULL);
}
