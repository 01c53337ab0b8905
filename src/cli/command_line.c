/* Turns the arguments into the library's options and a Request. */
#include "src/cli/cli.h"

#include "src/os/path.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { LONGEST_KEY = 128 };

typedef struct Parser {
    onnxfold_context *context;
    Request *request;
    char **next; /* ends in NULL */
    bool saw_v;
} Parser;

/* "-1,3,224,224" is a shape, and "-" a file. */
static bool is_flag(const char *word)
{
    return word[0] == '-' && (word[1] == '-' || isalpha((unsigned char)word[1]));
}

/* What a word processor or a web page makes of "--". */
static bool has_typeset_dash(const char *word)
{
    return strncmp(word, "\u2013", 3) == 0 || strncmp(word, "\u2014", 3) == 0;
}

/* A model's path ends a list too, so that flags may come first. */
static bool is_item(const char *word)
{
    const char *extension = word ? strrchr(word, '.') : NULL;
    return word && !is_flag(word) && !has_typeset_dash(word) && !is_dash(word) &&
           !(extension && strcasecmp(extension, ".onnx") == 0);
}

static bool is_number(const char *word)
{
    return *word && !word[strspn(word, "0123456789")];
}

static Exit set_option(const Parser *parser, const char *key, const char *value)
{
    parser->request->has_options = true;
    return exit_for(parser->context, onnxfold_set_option(parser->context, key, value));
}

bool is_one_of(const char *word, const char *const *choices)
{
    while (word && *choices && strcasecmp(word, *choices) != 0)
        choices++;
    return word && *choices;
}

/* The shell splits "x:1, 3, 224", "batch = 1" and "1 3 224 224" into words, which belong together. Returns what goes
 * between two such, or NULL. */
static const char *joint(const char *key, const char *word, const char *next)
{
    if (!*word || !next || !is_item(next) || !*next || strchr(next + 1, '='))
        return NULL;
    char last = word[strlen(word) - 1];
    if (strchr(",:=[(", last) || strchr(",=])", *next))
        return "";
    return strstr(key, "shape") && isdigit((unsigned char)last) && is_number(next + (*next == '-')) ? "," : NULL;
}

static Exit set_item(Parser *parser, const char *key, const char *word)
{
    size_t size = strlen(word) + 1;
    const char *last = word, *between;
    for (char **next = parser->next; (between = joint(key, last, *next)); next++)
        size += strlen(between) + strlen(last = *next);
    char *item = malloc(size);
    if (!item)
        return complain(EXIT_FAILED, "out of memory");
    int length = sprintf(item, "%s", word);
    while ((between = joint(key, word, *parser->next)))
        length += sprintf(item + length, "%s%s", between, word = *parser->next++);
    Exit exit = set_option(parser, key, item);
    free(item);
    return exit;
}

/* After --flag=item, a word that could be IN, OUT or N is left to be that. */
static bool could_be_positional(const Request *request, const char *word)
{
    bool paths_given = request->path_count >= (request->output ? 1 : 2);
    return paths_given ? is_number(word) : !strpbrk(word, "=:") || has_separator(word);
}

static Exit set_list(Parser *parser, const char *key, const char *attached)
{
    Exit exit = attached                 ? set_item(parser, key, attached)
                : is_item(*parser->next) ? EXIT_DONE
                                         : set_option(parser, key, NULL);
    while (!exit && is_item(*parser->next) && !(attached && could_be_positional(parser->request, *parser->next)))
        exit = set_item(parser, key, *parser->next++);
    return exit;
}

static Exit set_own_option(const Parser *parser, const onnxfold_option *option, const char *flag, const char *value)
{
    static const char *const actions[] = {[ACTION_INSPECT] = "inspect",
                                          [ACTION_LIST_VALUES] = "list_values",
                                          [ACTION_LIST_RULES] = "list_rules",
                                          [ACTION_LIST_DEFAULT_RULES] = "list_default_optimizers",
                                          [ACTION_LIST_OTHER_RULES] = "list_other_optimizers",
                                          [ACTION_LIST_TARGETS] = "list_targets",
                                          [ACTION_SHOW_TARGET] = "show_target",
                                          [ACTION_VERSION] = "version",
                                          [ACTION_HELP] = "help"};
    Request *request = parser->request;
    bool shows_target = strcmp(option->key, "show_target") == 0;
    if (option->kind == ONNXFOLD_OPTION_SWITCH && is_one_of(value, (const char *[]){"false", "0", NULL})) {
        request->quiet &= strcmp(option->key, "quiet") != 0;
        return EXIT_DONE;
    }
    if (option->kind == ONNXFOLD_OPTION_SWITCH && value && !is_one_of(value, (const char *[]){"true", "1", NULL}))
        return complain(EXIT_USAGE, "%.*s takes true, false or nothing, not \"%s\"", (int)strcspn(flag, "="), flag,
                        value);
    if (option->kind == ONNXFOLD_OPTION_VALUE && (!value || !*value))
        return complain(EXIT_USAGE, "%.*s needs %s", (int)strcspn(flag, "="), flag,
                        shows_target ? "a target's name" : "a file's name");
    for (Action action = ACTION_INSPECT; action <= ACTION_HELP; action++)
        if (strcmp(option->key, actions[action]) == 0 && action > request->action)
            request->action = action;
    request->quiet |= strcmp(option->key, "quiet") == 0;
    request->output = strcmp(option->key, "output") == 0 ? value : request->output;
    request->depfile = strcmp(option->key, "depfile") == 0 ? value : request->depfile;
    request->report = strcmp(option->key, "report") == 0 ? value : request->report;
    request->html = strcmp(option->key, "html") == 0 ? value : request->html;
    return shows_target ? exit_for(parser->context, onnxfold_set_option(parser->context, "target", value)) : EXIT_DONE;
}

static const onnxfold_option *option_named(const char *key)
{
    const onnxfold_option *option;
    for (size_t i = 0; (option = onnxfold_option_at(i)) && strcmp(option->key, key) != 0;)
        i++;
    return option;
}

/* Whether the word after a flag is its value. An optional one is a number, true or false. */
static bool takes_word(const onnxfold_option *option, const char *word)
{
    if (option->kind == ONNXFOLD_OPTION_VALUE)
        return word && !is_flag(word);
    if (is_one_of(word, (const char *[]){"true", "false", NULL}))
        return true;
    return option->kind == ONNXFOLD_OPTION_SWITCH_OR_VALUE && is_item(word) && *word && strchr("0123456789.", *word) &&
           !has_separator(word);
}

static Exit parse_flag(Parser *parser, const char *flag)
{
    static const char *const short_flags[][2] = {{"-o", "output"}, {"-q", "quiet"}, {"-h", "help"}};
    size_t length = strcspn(flag, "=");
    const char *value = flag[length] ? flag + length + 1 : NULL;
    char key[LONGEST_KEY] = "";
    if (flag[1] == '-')
        snprintf(key, sizeof key, "%.*s", (int)length - 2, flag + 2);
    for (size_t i = 0; i < sizeof short_flags / sizeof *short_flags; i++)
        if (length == 2 && flag[1] == short_flags[i][0][1])
            snprintf(key, sizeof key, "%s", short_flags[i][1]);
    if (!*key && length > 2)
        return complain(EXIT_USAGE, "there is no option %s; long options begin with two dashes", flag);
    if (!*key)
        return complain(EXIT_USAGE, "there is no option %s; see --help all", flag);
    for (char *dash = key; (dash = strchr(dash, '-'));)
        *dash = '_';

    if (strcmp(key, "help") == 0 && is_one_of(value ? value : *parser->next, (const char *[]){"all", NULL})) {
        parser->request->all_help = true;
        parser->next += !value;
        value = "true";
    }
    const onnxfold_option *option = option_named(key);
    if (option && (option->kind == ONNXFOLD_OPTION_LIST || option->kind == ONNXFOLD_OPTION_SWITCH_OR_LIST))
        return set_list(parser, key, value);
    if (option && !value && takes_word(option, *parser->next))
        value = *parser->next++;
    if (option && option->command_only)
        return set_own_option(parser, option, flag, value);

    /* In "10 MB" the unit is not a file. */
    static const char *const units[] = {"B", "K", "KB", "KiB", "M", "MB", "MiB", "G", "GB", "GiB", "TB", "TiB", NULL};
    char size[LONGEST_KEY];
    if (value && is_one_of(*parser->next, units)) {
        snprintf(size, sizeof size, "%s %s", value, *parser->next++);
        value = size;
    }
    return set_option(parser, key, value);
}

/* IN, OUT and N. */
static Exit assign_paths(const Parser *parser)
{
    Request *request = parser->request;
    int count = request->path_count;
    if (count == 0)
        return complain(EXIT_USAGE, "usage: onnxfold IN [OUT] [flags]; see --help");
    if (request->action != ACTION_SIMPLIFY) {
        if (request->output || request->depfile || request->report || request->html)
            return complain(EXIT_USAGE, "--inspect and --list-values write no file");
        if (request->action == ACTION_LIST_VALUES && count > 1)
            return complain(EXIT_USAGE, "--list-values takes one model, and writes no file");
        return EXIT_DONE;
    }
    if (request->output && count > 1)
        return complain(EXIT_USAGE, "OUT is given twice, as %s and %s; to cut the graph, use --outputs",
                        request->paths[1], request->output);
    int most = count > 2 && is_number(request->paths[2]) ? 3 : 2;
    if (count > most)
        return complain(EXIT_USAGE, "the argument \"%s\" is one too many; see --help", request->paths[most]);
    request->output = count > 1 ? request->paths[1] : request->output;
    if (!*request->paths[0] || (request->output && !*request->output))
        return complain(EXIT_USAGE, "%s is empty", *request->paths[0] ? "OUT" : "IN");
    if (request->depfile && (!request->output || is_dash(request->output)))
        return complain(EXIT_USAGE, "--depfile needs OUT to be a file");
    return count == 3 && request->paths[2][strspn(request->paths[2], "0")]
               ? set_option(parser, "check", request->paths[2])
               : EXIT_DONE;
}

Exit parse_command_line(int argc, char **argv, onnxfold_context *context, Request *request)
{
    *request = (Request){.paths = argv};
    Parser parser = {context, request, argv + (argc > 0)};
    Exit exit = EXIT_DONE;
    for (bool flags_over = false; !exit && *parser.next;) {
        char *word = *parser.next++;
        if (!flags_over && has_typeset_dash(word))
            exit = complain(EXIT_USAGE, "%s begins with a long dash; type -- instead", word);
        else if (flags_over || !is_flag(word))
            request->paths[request->path_count++] = word;
        else if (strcmp(word, "--") == 0)
            flags_over = true;
        else if (!word[1 + strspn(word + 1, "v")])
            parser.saw_v = true;
        else
            exit = parse_flag(&parser, word);
    }
    /* To onnxsim and onnxslim, -v is the version. Polygraphy's users put it, or -vv, beside a model for more detail. */
    if (!exit && parser.saw_v)
        exit = parse_flag(&parser, request->path_count ? "--verbose" : "--version");
    return exit || request->action > ACTION_LIST_VALUES ? exit : assign_paths(&parser);
}
