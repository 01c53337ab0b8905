/* RegexFullMatch. ONNX prescribes RE2's syntax; PCRE2 runs the part of it that means the same in both. */
#include "config.h"

#include "host_kernels/operator.h"

#ifdef HAVE_PCRE2
#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>
#include <string.h>

static bool is_one_of(char c, const char *set)
{
    return c != '\0' && strchr(set, c);
}

/* Each skips one construct of a pattern that ends in NUL, and is NULL if the two engines may read it differently. */

static const char *skip_escape(const char *at)
{
    return is_one_of(at[1], "dDwWsStnrf !\"#$%&'()*+,-./:;<=>?@[\\]^_`{|}~") ? at + 2 : NULL;
}

static const char *skip_class(const char *at)
{
    at += at[1] == '^' ? 2 : 1;
    if (*at == ']')
        return NULL;
    while (at && *at != ']')
        at = *at == '\\' ? skip_escape(at) : *at == '[' || *at == '\0' ? NULL : at + 1;
    return at ? at + 1 : NULL;
}

/* RE2 takes a count with a leading zero for plain text, and refuses one above 1000. */
static const char *skip_count(const char *at)
{
    size_t digits = strspn(at, "0123456789");
    return digits == 1 || (digits > 1 && digits <= 3 && *at != '0') ? at + digits : NULL;
}

static const char *skip_quantifier(const char *at)
{
    if (*at == '{') {
        at = skip_count(at + 1);
        if (at && *at == ',')
            at = at[1] == '}' ? at + 1 : skip_count(at + 1);
        if (!at || *at != '}')
            return NULL;
    }
    return at[1] == '?' ? at + 2 : at + 1;
}

static bool means_the_same_in_both(const char *at)
{
    for (bool repeatable = false; at && *at;) {
        char first = *at;
        bool is_boundary = first == '\\' && is_one_of(at[1], "bBAz");
        if (is_one_of(first, "*+?{"))
            at = repeatable ? skip_quantifier(at) : NULL;
        else if (first == '\\')
            at = is_boundary ? at + 2 : skip_escape(at);
        else if (first == '[')
            at = skip_class(at);
        else
            at += strncmp(at, "(?:", 3) == 0 ? 3 : 1;
        repeatable = !is_boundary && !is_one_of(first, "*+?{(|^$");
    }
    return at != NULL;
}

typedef struct Matcher {
    pcre2_compile_context *syntax;
    pcre2_code *code;
    pcre2_match_context *limits;
    pcre2_match_data *match;
} Matcher;

static void free_matcher(void *data)
{
    Matcher *matcher = data;
    pcre2_match_data_free(matcher->match);
    pcre2_match_context_free(matcher->limits);
    pcre2_code_free(matcher->code);
    pcre2_compile_context_free(matcher->syntax);
}

/* NULL if the pattern is not valid. */
static const Matcher *matcher_new(Arena *arena, const char *pattern)
{
    enum { MOST_HEAP_KIB = 1 << 16 };
    Matcher *matcher = NEW(arena, Matcher, 1);
    arena_defer(arena, free_matcher, matcher);
    matcher->syntax = pcre2_compile_context_create(NULL);
    matcher->limits = pcre2_match_context_create(NULL);
    matcher->match = pcre2_match_data_create(1, NULL);
    if (!matcher->syntax || !matcher->limits || !matcher->match)
        env_fail(arena->env, STATUS_NO_MEMORY, "out of memory");
    pcre2_set_newline(matcher->syntax, PCRE2_NEWLINE_LF);
    pcre2_set_heap_limit(matcher->limits, MOST_HEAP_KIB);
    uint32_t options = PCRE2_UTF | PCRE2_ANCHORED | PCRE2_ENDANCHORED | PCRE2_DOLLAR_ENDONLY | PCRE2_NO_AUTO_CAPTURE |
                       PCRE2_NO_AUTO_POSSESS;
    int error;
    PCRE2_SIZE offset;
    matcher->code =
        pcre2_compile((PCRE2_SPTR)pattern, PCRE2_ZERO_TERMINATED, options, &error, &offset, matcher->syntax);
    return matcher->code ? matcher : NULL;
}

static bool eval_regex_full_match(Call *call)
{
    enum { BACKTRACKS_PER_BYTE = 256, STEPS_PER_BACKTRACK = 16 };
    String given = attr_string(call->attributes, "pattern", "");
    const char *pattern = arena_text(call->arena, given.data, given.size);
    bool shared = strlen(pattern) == given.size && means_the_same_in_both(pattern);
    const Matcher *matcher = shared ? matcher_new(call->arena, pattern) : NULL;
    if (!matcher)
        return decline(call, "its pattern is beyond what PCRE2 shares with RE2");
    for (int64_t i = 0; i < call->x[0]->count; i++) {
        String text = ((const String *)call->x[0]->data)[i];
        /* One backtrack may scan the whole text. */
        int64_t limit = min_int(saturating_mul((int64_t)(text.size + given.size) + 1, BACKTRACKS_PER_BYTE), INT32_MAX);
        if (!spend_work(call, saturating_mul(limit, STEPS_PER_BACKTRACK + (int64_t)text.size)))
            return false;
        if (text.size > 0 && memchr(text.data, '\v', text.size))
            return decline(call, "a vertical tab is whitespace to PCRE2, and not to RE2");
        pcre2_set_match_limit(matcher->limits, (uint32_t)limit);
        int result = pcre2_match(matcher->code, (PCRE2_SPTR)(text.size ? text.data : ""), text.size, 0, 0,
                                 matcher->match, matcher->limits);
        if (result < 0 && result != PCRE2_ERROR_NOMATCH)
            return decline(call, "a string is not UTF-8, or takes too long to match");
        tensor_set_int(call->y[0], i, result >= 0);
    }
    return true;
}
#else
static bool eval_regex_full_match(Call *call)
{
    return decline(call, "this build lacks PCRE2");
}
#endif

const Operator regex_operators[] = {
    {OP_REGEX_FULL_MATCH, 20, ELEMENTWISE, infer_same_shape, eval_regex_full_match},
    {0},
};
