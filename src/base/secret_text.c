#include "base/secret_text.h"

#include "base/text.h"

#include <ctype.h>
#include <stdio.h>

enum { WORD_MAX = 64, KEY_MAX = 128, LONGEST_USER_NAME = 19 };

/* Each list has a space before and after every word. */
static const char secret_words[] = " pwd pw psk jwt bearer authorization creds ";
static const char kinds_of_key[] =
    " api access private priv auth secret license licence ssh encryption signing wifi wpa wep "
    "client app shared preshared master account subscription stream session refresh aes hmac "
    "openai anthropic gemini google azure aws ";
static const char kinds_of_pass[] = " low high band all first second last single two multi by per ";
static const char measures_before[] = " max min num n use eos bos pad stop ";
static const char measures_after[] = " count limit length len size timeout ttl rate budget file "
                                     "filename path dir topic type required enabled ";

/* A word of a name, in lower case. */
typedef struct word {
    char text[WORD_MAX];
    bool new_part; /* a dot, a colon or a slash came before it */
} word;

static bool is_among(const char *list, const char *text)
{
    char spaced[WORD_MAX + 2];
    snprintf(spaced, sizeof spaced, " %s ", text);
    return strstr(list, spaced) != NULL;
}

/* Words end at anything but a letter, and where the case changes as in apiKey or APIKey. */
static word next_word(const char **name)
{
    const unsigned char *at = (const unsigned char *)*name;
    word found = {0};
    for (; *at && !isalpha(*at); at++)
        found.new_part |= strchr(".:/", *at) != NULL;
    for (size_t size = 0; isalpha(*at); at++) {
        if (size && isupper(*at) && (islower(at[-1]) || islower(at[1])))
            break;
        if (size < WORD_MAX - 1)
            found.text[size++] = (char)tolower(*at);
    }
    *name = (const char *)at;
    return found;
}

/* Whether `text` is a kind of key with `ending` joined on, or is the ending after such a kind. */
static bool is_key(const char *before, const char *text, const char *ending)
{
    char kind[WORD_MAX];
    if (!text_ends(text, ending))
        return false;
    text_copy(kind, sizeof kind, (span){text, strlen(text) - strlen(ending)});
    return is_among(kinds_of_key, *kind ? kind : before) || text_ends(kind, "api");
}

static bool is_secret_word(const char *before, const char *text, bool last)
{
    static const char *const parts[] = {"passw", "passphrase", "passcode", "passkey", "credential"};
    for (size_t i = 0; i < COUNT(parts); i++)
        if (strstr(text, parts[i]))
            return true;
    if (strcmp(text, "pass") == 0)
        return last && !is_among(kinds_of_pass, before);
    if (strcmp(text, "pin") == 0) /* most are GPIO pins */
        return is_among(" sim bluetooth pairing unlock ", before);
    return is_among(secret_words, text) || text_ends(text, "token") || text_ends(text, "pwd") ||
           (strstr(text, "secret") && !strstr(text, "secretar")) || is_key(before, text, "key") ||
           is_key(before, text, "keys") || is_key(before, text, "tokens") ||
           (strcmp(text, "word") == 0 && strcmp(before, "pass") == 0);
}

bool name_is_secret(const char *name)
{
    word before = {0}, here = next_word(&name);
    while (here.text[0]) {
        word after = next_word(&name);
        /* `token_limit` and `password_file` are about a secret, and hold none. */
        bool about = (!here.new_part && is_among(measures_before, before.text)) ||
                     (!after.new_part && is_among(measures_after, after.text));
        if (!about && is_secret_word(before.text, here.text, !after.text[0]))
            return true;
        before = here;
        here = after;
    }
    return false;
}

static const char *find_any(const char *at, const char *end, const char *stops)
{
    while (at < end && !(*at && strchr(stops, *at)))
        at++;
    return at;
}

/* The password of a URL whose user name would begin at `start`. Empty if it has none. */
static span find_in_url(const char *start, const char *end)
{
    /* People do not escape a password's @, / or #, so it reaches to the URL's last @. */
    const char *last_at = NULL;
    for (const char *at = start; at < end && !isspace((unsigned char)*at) && *at != '"'; at++) {
        if (end - at >= 3 && memcmp(at, "://", 3) == 0)
            break;
        last_at = *at == '@' ? at : last_at;
    }
    if (!last_at || *start == '[')
        return (span){0};
    const char *colon = find_any(start, last_at, ":/?");
    if (colon == last_at) /* a token can stand in the place of the user */
        return (span){start, last_at - start > LONGEST_USER_NAME ? (size_t)(last_at - start) : 0};
    const char *past_port = colon + 1;
    while (isdigit((unsigned char)*past_port))
        past_port++;
    bool is_port = past_port > colon + 1 && (*past_port == '/' || *past_port == '?');
    return (span){colon + 1, *colon == ':' && !is_port ? (size_t)(last_at - colon - 1) : 0};
}

/* The value after the `=` or `:` at `sign`, if a secret's name stands before it. */
static span find_after_name(const char *start, const char *sign, const char *end)
{
    /* A colon counts only after a quoted name, since prose is full of them. */
    bool quoted = sign > start && (sign[-1] == '"' || sign[-1] == '\'');
    if (*sign == ':' && !quoted)
        return (span){0};
    const char *name_end = sign - quoted, *name = name_end;
    while (name > start && name_end - name < KEY_MAX - 1 &&
           (isalnum((unsigned char)name[-1]) || (name[-1] && strchr("_-.:", name[-1]))))
        name--;
    char key[KEY_MAX];
    text_copy(key, sizeof key, (span){name, (size_t)(name_end - name)});
    bool in_query = name > start && (name[-1] == '?' || name[-1] == '&');
    if (!name_is_secret(key) && !(in_query && is_among(" key sig signature auth ", key)))
        return (span){0};
    const char *at = sign + 1;
    while (quoted && at < end && *at == ' ')
        at++;
    if (at == end || (*at != '"' && *at != '\''))
        return (span){at, (size_t)(find_any(at, end, quoted ? ",}" : "&; \t\r\n\"") - at)};
    const char *close = at + 1;
    while (close < end && *close != *at)
        close += *close == '\\' && close + 1 < end ? 2 : 1;
    return (span){at + 1, (size_t)(close - at - 1)};
}

bool secret_text_mask(buf *out, span text)
{
    const char *copied = text.data, *end = text.data + text.size;
    for (const char *at = copied; (at = find_any(at, end, ":=")) < end;) {
        bool url = end - at >= 3 && memcmp(at, "://", 3) == 0;
        span secret = url ? find_in_url(at + 3, end) : find_after_name(copied, at, end);
        at++;
        if (secret.size) {
            buf_add(out, copied, (size_t)(secret.data - copied));
            buf_add_text(out, SECRET_MASK);
            at = copied = secret.data + secret.size;
        }
    }
    buf_add(out, copied, (size_t)(end - copied));
    return copied != text.data;
}
