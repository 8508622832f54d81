#include "types/condition_tree.h"

#include "base/json_writer.h"
#include "base/number.h"
#include "base/text.h"

#include <ctype.h>
#include <strings.h>

typedef struct parser {
    arena *memory;
    const char *text, *at;
    int depth;
    error *err;
} parser;

static status expected(const parser *p, const char *what)
{
    return error_set(p->err, ERR_INPUT,
                     "the condition '%.300s' needs %s %s%.30s%s. Write it like: "
                     "min(ranges) < 0.5 and header.frame_id == \"laser\"",
                     p->text, what, *p->at ? "at '" : "at its end", p->at, *p->at ? "'" : "");
}

static bool is_word_char(char c)
{
    return isalnum((unsigned char)c) || c == '_' || c == '.' || c == '[';
}

static void skip_space(parser *p)
{
    while (isspace((unsigned char)*p->at))
        p->at++;
}

/* Takes a sign, or a whole word in any case. */
static bool accept(parser *p, const char *token)
{
    skip_space(p);
    size_t size = strlen(token);
    if (strncasecmp(p->at, token, size) != 0 || (is_word_char(*token) && is_word_char(p->at[size])))
        return false;
    p->at += size;
    return true;
}

/* A literal is kept as a JSON value, so that it is read as a message's values are. */
static status keep_literal(parser *p, buf *json, operand *side)
{
    char *copy = json->failed ? NULL : arena_copy(p->memory, buf_span(json));
    buf_free(json);
    return copy ? value_open_json(span_of(copy), &side->literal, p->err) : error_memory(p->err);
}

static status parse_string(parser *p, operand *side)
{
    buf text = {0}, json = {0};
    char quote = *p->at++;
    for (; *p->at && *p->at != quote; p->at++) {
        bool escaped = *p->at == '\\' && p->at[1] && strchr("\\\"'nt", p->at[1]);
        p->at += escaped;
        buf_add(&text,
                escaped && *p->at == 'n'   ? "\n"
                : escaped && *p->at == 't' ? "\t"
                                           : p->at,
                1);
    }
    jw_span(&json, NULL, buf_span(&text));
    json.failed |= text.failed;
    buf_free(&text);
    status rc = keep_literal(p, &json, side);
    if (rc == OK && !*p->at)
        return expected(p, "a closing quote");
    p->at += rc == OK;
    return rc;
}

static status parse_number(parser *p, operand *side)
{
    const char *first = p->at + (*p->at == '+');
    size_t size = strspn(first, "0123456789.eE+-");
    int64_t integer;
    uint64_t natural;
    double real;
    buf json = {0};
    if (number_read_int(first, size, &integer))
        jw_int(&json, NULL, integer);
    else if (number_read_uint(first, size, &natural))
        jw_uint(&json, NULL, natural);
    else if (number_read_double(first, size, &real))
        jw_double(&json, NULL, real);
    else
        return expected(p, "a number");
    p->at = first + size;
    return keep_literal(p, &json, side);
}

static status parse_path(parser *p, operand *side)
{
    skip_space(p);
    const char *first = p->at;
    while (is_word_char(*p->at)) {
        const char *close = *p->at == '[' ? strchr(p->at, ']') : NULL;
        p->at = (close ? close : p->at) + 1;
    }
    if (p->at == first)
        return expected(p, "a field, a number or a quoted text");
    return path_parse(p->memory, (span){first, (size_t)(p->at - first)}, &side->path, p->err);
}

static status parse_call_or_path(parser *p, operand *side)
{
    static const char *const names[] = {
        [FN_MIN] = "min", [FN_MAX] = "max", [FN_MEAN] = "mean", [FN_ABS] = "abs", [FN_LEN] = "len"};
    const char *first = p->at;
    status rc = parse_path(p, side);
    if (rc || !accept(p, "("))
        return rc;
    for (function f = FN_MIN; f < COUNT(names); f++)
        if (strcasecmp(side->path.text, names[f]) == 0)
            side->function = f;
    if (!side->function) {
        p->at = first;
        return expected(p, "one of the functions min, max, mean, abs and len");
    }
    rc = parse_path(p, side);
    return rc || accept(p, ")") ? rc : expected(p, "a closing parenthesis");
}

static status parse_operand(parser *p, operand *side)
{
    skip_space(p);
    const char *first = p->at;
    status rc;
    if (*p->at == '"' || *p->at == '\'')
        rc = parse_string(p, side);
    else if (isdigit((unsigned char)p->at[strspn(p->at, "+-.")]))
        rc = parse_number(p, side);
    else if (accept(p, "true"))
        rc = value_open_json(span_of("true"), &side->literal, p->err);
    else if (accept(p, "false"))
        rc = value_open_json(span_of("false"), &side->literal, p->err);
    else
        rc = parse_call_or_path(p, side);
    if (rc)
        return rc;
    side->text = arena_copy(p->memory, text_trim((span){first, (size_t)(p->at - first)}));
    return side->text ? OK : error_memory(p->err);
}

static status parse_comparison(parser *p, condition *node)
{
    static const struct {
        const char *token;
        unsigned relation;
    } relations[] = {
        {"<=", LESS | EQUAL}, {">=", GREATER | EQUAL}, {"==", EQUAL}, {"!=", LESS | GREATER},
        {"<", LESS},          {">", GREATER},          {"=", EQUAL},  {"contains", CONTAINS}};
    node->kind = NODE_COMPARE;
    status rc = parse_operand(p, &node->sides[0]);
    for (size_t i = 0; rc == OK && !node->relation && i < COUNT(relations); i++)
        if (accept(p, relations[i].token))
            node->relation = relations[i].relation;
    if (rc || node->relation)
        return rc ? rc : parse_operand(p, &node->sides[1]);
    /* A field on its own is a bool. */
    node->relation = EQUAL;
    node->sides[1].text = "true";
    return value_open_json(span_of("true"), &node->sides[1].literal, p->err);
}

static status parse_chain(parser *p, bool is_or, condition *node);

static status parse_term(parser *p, condition *node)
{
    if (++p->depth > CONDITION_DEPTH_MAX)
        return error_set(p->err, ERR_LIMIT, "the condition is nested deeper than %d levels",
                         CONDITION_DEPTH_MAX);
    status rc;
    if (accept(p, "not") || accept(p, "!")) {
        condition *inner = arena_alloc(p->memory, 1, sizeof *inner);
        *node = (condition){.kind = NODE_NOT, .left = inner};
        rc = inner ? parse_term(p, inner) : error_memory(p->err);
    } else if (accept(p, "(")) {
        rc = parse_chain(p, true, node);
        if (rc == OK && !accept(p, ")"))
            rc = expected(p, "a closing parenthesis");
    } else {
        rc = parse_comparison(p, node);
    }
    p->depth--;
    return rc;
}

/* Terms joined by `and`, or such chains joined by `or`. */
static status parse_chain(parser *p, bool is_or, condition *node)
{
    status rc = is_or ? parse_chain(p, false, node) : parse_term(p, node);
    while (rc == OK && (accept(p, is_or ? "or" : "and") || accept(p, is_or ? "||" : "&&"))) {
        condition *pair = arena_alloc(p->memory, 2, sizeof *pair);
        if (!pair)
            return error_memory(p->err);
        pair[0] = *node;
        *node = (condition){.kind = is_or ? NODE_OR : NODE_AND, .left = pair, .right = pair + 1};
        rc = is_or ? parse_chain(p, false, pair + 1) : parse_term(p, pair + 1);
    }
    return rc;
}

status condition_parse(arena *memory, const char *text, condition **out, error *err)
{
    if (strlen(text) > CONDITION_SIZE_MAX)
        return error_set(err, ERR_LIMIT, "the condition is longer than %d bytes",
                         CONDITION_SIZE_MAX);
    parser p = {.memory = memory, .text = text, .at = text, .err = err};
    *out = arena_alloc(memory, 1, sizeof **out);
    status rc = *out ? parse_chain(&p, true, *out) : error_memory(err);
    skip_space(&p);
    return rc == OK && *p.at ? expected(&p, "a comparison, `and` or `or`") : rc;
}
