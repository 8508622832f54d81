#include "diagnose/stacks.h"

#include "base/text.h"

#include <ctype.h>
#include <fnmatch.h>

static const stack *const stacks[] = {&stack_nav2, &stack_ros2_control, &stack_moveit,
                                      &stack_common};

static bool begins_word(const char *text, const char *at)
{
    unsigned char before = at == text ? '_' : at[-1], first = *at;
    return !isalpha(before) ||
           (isupper(first) && (islower(before) || islower((unsigned char)at[1])));
}

/* Underscores do not count, so that e_stop is found in EStop and in ESTOP too. */
static bool continues_with(const char *at, const char *word)
{
    for (; *word; word++) {
        if (*word == '$')
            return !*at || *at == '_' || *at == '/' || begins_word(NULL, at);
        at += *at == '_';
        if (*word == '_')
            continue;
        if (tolower((unsigned char)*at) != *word)
            return false;
        at++;
    }
    return true;
}

static bool matches(word_role role, const char *text, const char *word)
{
    if (role == WORD_TROUBLE)
        return strcasestr(text, word);
    if (role < WORD_RECOVERY)
        return strstr(text, word);
    if (role < WORD_STATE)
        return fnmatch(word, text, 0) == 0;
    for (const char *at = text; *at; at++)
        if (begins_word(text, at) && continues_with(at, word))
            return true;
    return false;
}

bool stack_has_word(word_role role, const char *text)
{
    for (size_t i = 0; i < COUNT(stacks); i++)
        for (const char *const *word = stacks[i]->words[role]; word && *word; word++)
            if (matches(role, text, *word))
                return true;
    return false;
}

const phrase *stack_phrase(const char *text)
{
    static const phrase unknown = {"", MEANS_UNKNOWN, NULL};
    for (size_t i = 0; i < COUNT(stacks); i++)
        for (const phrase *p = stacks[i]->phrases; p && p->text; p++)
            if (strstr(text, p->text))
                return p;
    return &unknown;
}

const frame_setting *stack_frame_setting(size_t index)
{
    for (size_t i = 0; i < COUNT(stacks); i++)
        for (const frame_setting *row = stacks[i]->frames; row && row->parent; row++)
            if (index-- == 0)
                return row;
    return NULL;
}

const char *stack_owner(const char *part)
{
    for (size_t i = 0; i < COUNT(stacks); i++)
        for (const node_part *row = stacks[i]->parts; row && row->part; row++)
            if (strcmp(row->part, part) == 0)
                return row->owner;
    return NULL;
}
