/* The man page, from the option tables. */
#include "cli.h"

static void print_text(const char *text) {
    fputs("\\&", stdout); /* so that a leading full stop is not a request */
    for (; *text; text++) {
        switch (*text) {
        case '\\': fputs("\\e", stdout); break;
        case '-': fputs("\\-", stdout); break;
        case '\'': fputs("\\(aq", stdout); break;
        case '`': fputs("\\(ga", stdout); break;
        case '~': fputs("\\(ti", stdout); break;
        case '^': fputs("\\(ha", stdout); break;
        case '\n': fputs(text[1] == '\n' ? "\n.sp" : text[1] ? "\n.br\n\\&" : "", stdout); break;
        default: putchar(*text);
        }
    }
}

static void print_option(const wilks_option *option) {
    fputs(".TP\n", stdout);
    if (!is_positional(option)) {
        fputs("\\fB\\-\\-", stdout);
        print_text(option->name);
        fputs(option->value ? "\\fR " : "\\fR", stdout);
    }
    fputs("\\fI", stdout);
    print_text(option->value ? option->value : "");
    puts("\\fR");
    print_text(option->help ? option->help : "");
    putchar('\n');
}

/* The first command that has this list of options. */
static const wilks_command *first_user(const wilks_option *options) {
    const wilks_command *command;
    for (size_t i = 0; (command = wilks_command_at(i)); i++)
        for (const wilks_option_group *group = command->groups; group->options; group++)
            if (group->options == options) return command;
    return NULL;
}

static void print_command(const wilks_command *command) {
    fputs(".SS ", stdout);
    print_usage(command);
    putchar('\n');
    print_text(command->description ? command->description : command->summary);
    putchar('\n');
    for (const wilks_option_group *group = command->groups; group->options; group++) {
        const wilks_command *first = first_user(group->options);
        if (group->title && first != command) {
            printf(".PP\n\\fI%s\\fR: as for \\fB%s\\fR.\n", group->title, first->name);
            continue;
        }
        if (group->title) printf(".PP\n\\fI%s\\fR:\n", group->title);
        for (const wilks_option *option = group->options; option->name; option++) print_option(option);
    }
    if (command->examples) puts(".PP\n\\fIExamples\\fR:");
    for (const char *const *example = command->examples; example && *example; example++) {
        puts(".IP \"\" 4");
        print_text(*example);
        putchar('\n');
    }
}

void print_manual(void) {
    printf(".TH WILKS 1 \"\" \"wilks %s\"\n.nh\n.ad l\n", wilks_version());
    puts(".SH NAME\nwilks \\- likelihood-based statistical inference\n"
         ".SH SYNOPSIS\n\\fBwilks\\fR \\fICOMMAND\\fR [\\fIARGUMENTS\\fR] [\\fIOPTIONS\\fR]\n"
         ".SH DESCRIPTION\nFits models to data files, tests hypotheses and designs experiments.\n"
         "Results go to standard output; errors and progress go to standard error.");
    const wilks_command *command;
    for (size_t i = 0; (command = wilks_command_at(i)); i++) {
        printf(".TP 12\n.B %s\n", command->name);
        print_text(command->summary);
        putchar('\n');
    }
    puts(".SH OPTIONS OF EVERY COMMAND");
    for (const wilks_option *option = shared_option_table; option->name; option++) print_option(option);
    puts(".SH COMMANDS");
    for (size_t i = 0; (command = wilks_command_at(i)); i++) print_command(command);
    puts(".SH EXIT STATUS\n.TP\n0\nDone.\n.TP\n1\nBad data or a bad model, or a file that could not be read or "
         "written.\n"
         ".TP\n2\nBad usage.\n.TP\n3\nA result was written, but no estimate exists or the fit did not converge.\n"
         ".SH ENVIRONMENT\n.TP\n.B NO_COLOR\nWhen set and not empty, a terminal gets no bold or colour.");
}
