/* Turns the arguments into the library's options and a Request. */
#include "src/cli/cli.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { LONGEST_KEY = 128 };

typedef struct Parser {
    onnxfold_context *context;
    Request *request;
    char **next; /* ends in NULL */
} Parser;

/* "-1,3,224,224" is a shape, and "-" a file. */
static bool is_flag(const char *word)
{
    return word[0] == '-' && (word[1] == '-' || isalpha((unsigned char)word[1]));
}

/* A model's path ends a list too, so that flags may come first. */
static bool is_item(const char *word)
{
    const char *extension = word ? strrchr(word, '.') : NULL;
    return word && !is_flag(word) && strcmp(word, "-") != 0 && !(extension && strcasecmp(extension, ".onnx") == 0);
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

/* The shell splits "x:1, 3, 224" and "batch = 1" into words, which belong together. */
static bool continues(const char *word, const char *next)
{
    return *word && is_item(next) && (strchr(",:=[(", word[strlen(word) - 1]) || (*next && strchr(",=])", *next)));
}

static Exit set_item(Parser *parser, const char *key, const char *word)
{
    char *item = NULL;
    size_t size;
    FILE *joined = open_memstream(&item, &size);
    if (!joined)
        return complain(EXIT_FAILED, "out of memory");
    fputs(word, joined);
    while (continues(word, *parser->next))
        fputs(word = *parser->next++, joined);
    Exit exit = fclose(joined) == 0 ? set_option(parser, key, item) : complain(EXIT_FAILED, "out of memory");
    free(item);
    return exit;
}

static Exit set_list(Parser *parser, const char *key, const char *attached)
{
    if (attached)
        return set_item(parser, key, attached);
    Exit exit = is_item(*parser->next) ? EXIT_DONE : set_option(parser, key, NULL);
    while (!exit && is_item(*parser->next))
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
                                          [ACTION_VERSION] = "version",
                                          [ACTION_HELP] = "help"};
    Request *request = parser->request;
    if (option->kind == ONNXFOLD_OPTION_SWITCH && value)
        return complain(EXIT_USAGE, "%.*s takes no value", (int)strcspn(flag, "="), flag);
    if (option->kind == ONNXFOLD_OPTION_VALUE && (!value || !*value))
        return complain(EXIT_USAGE, "%.*s needs a file's name", (int)strcspn(flag, "="), flag);
    for (Action action = ACTION_INSPECT; action <= ACTION_HELP; action++)
        if (strcmp(option->key, actions[action]) == 0 && action > request->action)
            request->action = action;
    request->quiet |= strcmp(option->key, "quiet") == 0;
    request->output = strcmp(option->key, "output") == 0 ? value : request->output;
    request->depfile = strcmp(option->key, "depfile") == 0 ? value : request->depfile;
    request->report = strcmp(option->key, "report") == 0 ? value : request->report;
    return EXIT_DONE;
}

static const onnxfold_option *option_named(const char *key)
{
    const onnxfold_option *option;
    for (size_t i = 0; (option = onnxfold_option_at(i)) && strcmp(option->key, key) != 0;)
        i++;
    return option;
}

/* Whether the word after a flag is its value. An optional one is a number. */
static bool takes_word(const onnxfold_option *option, const char *word)
{
    if (option->kind == ONNXFOLD_OPTION_VALUE)
        return word && !is_flag(word);
    return option->kind == ONNXFOLD_OPTION_SWITCH_OR_VALUE && is_item(word) && *word && strchr("0123456789.", *word) &&
           !strchr(word, '/');
}

static Exit parse_flag(Parser *parser, const char *flag)
{
    static const char *const short_flags[][2] = {{"-o", "output"}, {"-q", "quiet"}, {"-v", "version"}, {"-h", "help"}};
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
        return complain(EXIT_USAGE, "there is no option %s; see --help", flag);
    for (char *dash = key; (dash = strchr(dash, '-'));)
        *dash = '_';

    const onnxfold_option *option = option_named(key);
    if (option && (option->kind == ONNXFOLD_OPTION_LIST || option->kind == ONNXFOLD_OPTION_SWITCH_OR_LIST))
        return set_list(parser, key, value);
    if (option && !value && takes_word(option, *parser->next))
        value = *parser->next++;
    if (option && option->command_only)
        return set_own_option(parser, option, flag, value);

    /* In "10 MB" the unit is not a file. */
    const char *unit = *parser->next;
    char size[LONGEST_KEY];
    if (value && unit && *unit && strchr("kKMGT", *unit) && (!strcasecmp(unit + 1, "B") || !strcmp(unit + 1, "iB"))) {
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
        bool writes = request->output || request->depfile || request->report;
        return writes || (request->action == ACTION_LIST_VALUES && count > 1)
                   ? complain(EXIT_USAGE, "--inspect and --list-values write no file")
                   : EXIT_DONE;
    }
    int most = request->output ? 1 : count > 2 && is_number(request->paths[2]) ? 3 : 2;
    if (count > most)
        return complain(EXIT_USAGE, "the argument \"%s\" is one too many; see --help", request->paths[most]);
    request->output = count > 1 ? request->paths[1] : request->output;
    if (request->depfile && (!request->output || strcmp(request->output, "-") == 0))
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
        if (flags_over || !is_flag(word))
            request->paths[request->path_count++] = word;
        else if (strcmp(word, "--") == 0)
            flags_over = true;
        else
            exit = parse_flag(&parser, word);
    }
    return exit || request->action > ACTION_LIST_VALUES ? exit : assign_paths(&parser);
}
