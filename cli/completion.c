/* Completion scripts for three shells, from the option tables. */
#include "cli.h"

#include <string.h>

static bool takes_path(const wilks_option *option) {
    return option->kind == WILKS_OPTION_PATH || option->kind == WILKS_OPTION_PATHS;
}

static void print_choices(const wilks_option *option) {
    for (const char *c = option->value; *c; c++) putchar(*c == '|' ? ' ' : *c);
}

/* Text for the inside of single quotes, with a backslash before each of the `special` characters. */
static void print_quoted(const char *text, const char *special) {
    for (; text && *text; text++) {
        if (strchr(special, *text)) putchar('\\');
        if (*text == '\'')
            fputs("'\\''", stdout);
        else
            putchar(*text == '\n' ? ' ' : *text);
    }
}

static void print_bash_command(const wilks_command *command) {
    const wilks_option *option;
    printf("    %s)\n        case $previous in\n", command->name);
    for (option_walk walk = {.command = command}; (option = next_option(&walk));) {
        if (option->kind != WILKS_OPTION_CHOICE) continue;
        printf("        %s%s) words='", is_positional(option) ? "" : "--",
               is_positional(option) ? command->name : option->name);
        print_choices(option);
        puts("' ;;");
    }
    fputs("        esac\n        [[ $current == -* ]] && words='", stdout);
    for (option_walk walk = {.command = command}; (option = next_option(&walk));)
        if (!is_positional(option)) printf("--%s ", option->name);
    puts("'\n        ;;");
}

static void print_bash(void) {
    const wilks_command *command;
    fputs("_wilks() {\n    local current=$2 previous=$3 words=\n    ((COMP_CWORD == 1)) && words='", stdout);
    for (size_t i = 0; (command = wilks_command_at(i)); i++) printf("%s ", command->name);
    puts("help manual completion'\n    ((COMP_CWORD > 1)) && case ${COMP_WORDS[1]} in");
    for (size_t i = 0; (command = wilks_command_at(i)); i++) print_bash_command(command);
    puts("    completion) words='bash zsh fish' ;;\n    esac\n"
         "    COMPREPLY=($(compgen -W \"$words\" -- \"$current\"))\n}\ncomplete -o default -F _wilks wilks");
}

static void print_zsh_option(const wilks_option *option) {
    printf(" \\\n        '%s", is_repeated(option)                                          ? "*"
                               : is_positional(option) && !(option->flags & WILKS_REQUIRED) ? ":"
                                                                                            : "");
    if (!is_positional(option)) {
        printf("--%s[", option->name);
        print_quoted(option->help, "[]:\\");
        putchar(']');
    }
    if (option->kind != WILKS_OPTION_FLAG) printf(":%s:%s", option->name, takes_path(option) ? "_files" : "");
    if (option->kind == WILKS_OPTION_CHOICE) {
        putchar('(');
        print_choices(option);
        putchar(')');
    }
    putchar('\'');
}

static void print_zsh(void) {
    const wilks_command *command;
    puts("#compdef wilks\nlocal -a subcommands=(");
    for (size_t i = 0; (command = wilks_command_at(i)); i++) {
        printf("    '%s:", command->name);
        print_quoted(command->summary, "");
        puts("'");
    }
    puts(")\nif ((CURRENT == 2)); then\n    _describe command subcommands\n    return\nfi\n"
         "shift words\n((CURRENT--))\ncase $words[1] in");
    for (size_t i = 0; (command = wilks_command_at(i)); i++) {
        printf("%s)\n    _arguments", command->name);
        const wilks_option *option;
        for (option_walk walk = {.command = command}; (option = next_option(&walk));) print_zsh_option(option);
        puts("\n    ;;");
    }
    puts("esac");
}

static void print_fish_option(const wilks_command *command, const wilks_option *option) {
    if (is_positional(option) && option->kind != WILKS_OPTION_CHOICE) return;
    printf("complete -c wilks -n '__fish_seen_subcommand_from %s'", command->name);
    if (!is_positional(option))
        printf(" -l %s%s", option->name, option->kind == WILKS_OPTION_FLAG ? "" : takes_path(option) ? " -r" : " -x");
    if (option->kind == WILKS_OPTION_CHOICE) {
        fputs(" -a '", stdout);
        print_choices(option);
        putchar('\'');
    }
    fputs(" -d '", stdout);
    print_quoted(option->help, "\\");
    puts("'");
}

static void print_fish(void) {
    const wilks_command *command;
    for (size_t i = 0; (command = wilks_command_at(i)); i++) {
        printf("complete -c wilks -n __fish_use_subcommand -f -a %s -d '", command->name);
        print_quoted(command->summary, "\\");
        puts("'");
        const wilks_option *option;
        for (option_walk walk = {.command = command}; (option = next_option(&walk));)
            print_fish_option(command, option);
    }
}

bool print_completion(const char *shell) {
    static const struct {
        const char *name;
        void (*print)(void);
    } shells[] = {{"bash", print_bash}, {"zsh", print_zsh}, {"fish", print_fish}};
    for (size_t i = 0; i < sizeof shells / sizeof *shells; i++) {
        if (strcmp(shell, shells[i].name) != 0) continue;
        shells[i].print();
        return true;
    }
    return false;
}
