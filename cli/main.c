/* The wilks command: finds the command, and turns its status into a message and an exit status. */
#include "cli.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_COMMANDS = 64 };

static int complain(wilks_status status, wilks_error *error, const wilks_command *command) {
    wilks_error_make_printable(error);
    fprintf(stderr, "wilks: %s\n", error->message);
    if (status != WILKS_ERR_ARGUMENT) return EXIT_BAD_INPUT;
    fprintf(stderr, "See 'wilks %s%s--help'.\n", command ? command->name : "", command ? " " : "");
    return EXIT_BAD_USAGE;
}

static int refuse_command(const char *typed) {
    const char *names[MOST_COMMANDS];
    size_t count = 0;
    for (; count < MOST_COMMANDS && wilks_command_at(count); count++) names[count] = wilks_command_at(count)->name;
    const char *nearest = wilks_nearest_name(typed, (wilks_texts){names, count});
    wilks_error error;
    if (*typed == '-')
        fail(&error, WILKS_ERR_ARGUMENT, "name a command first, and give %s after it", typed);
    else if (nearest)
        fail(&error, WILKS_ERR_ARGUMENT, "there is no command \"%s\"; did you mean \"%s\"?", typed, nearest);
    else
        fail(&error, WILKS_ERR_ARGUMENT, "there is no command \"%s\"", typed);
    return complain(WILKS_ERR_ARGUMENT, &error, NULL);
}

/* The exit status once help, or the like, has been printed. */
static int finish_printing(void) {
    if (!fflush(stdout) && !ferror(stdout)) return EXIT_SUCCESS;
    fprintf(stderr, "wilks: cannot write the result: %s\n", strerror(errno));
    return EXIT_BAD_INPUT;
}

static int run(const wilks_command *command, int argc, char **argv) {
    arguments given;
    wilks_error error = {{0}};
    bool no_estimate = false;
    char *command_line = arguments_quote(argc, argv);
    wilks_status status = arguments_parse(command, argc, argv, &given, &error);
    const bool help = !status && given.shared.help;
    if (help)
        print_help(command);
    else if (!status)
        status = run_command(command, &given, command_line, &no_estimate, &error);
    arguments_free(&given);
    free(command_line);
    if (status) return complain(status, &error, command);
    return help ? finish_printing() : no_estimate ? EXIT_NO_ESTIMATE : EXIT_SUCCESS;
}

int main(int argc, char **argv) {
    if (argc < 2) {
        print_overview(stderr);
        return EXIT_BAD_USAGE;
    }
    const char *first = argv[1], *second = argv[2];
    const wilks_command *command = wilks_command_find(first);
    if (command) return run(command, argc - 1, argv + 1);

    if (!strcmp(first, "--version") || !strcmp(first, "-V")) {
        printf("wilks %s\n", wilks_version());
    } else if (!strcmp(first, "--help") || !strcmp(first, "-h") || !strcmp(first, "help")) {
        if (!second)
            print_overview(stdout);
        else if ((command = wilks_command_find(second)))
            print_help(command);
        else
            return refuse_command(second);
    } else if (!strcmp(first, "manual")) {
        print_manual();
    } else if (!strcmp(first, "completion")) {
        if (!second || !print_completion(second))
            return complain(WILKS_ERR_ARGUMENT, &(wilks_error){"completion needs a shell: bash, zsh or fish"}, NULL);
    } else {
        return refuse_command(first);
    }
    return finish_printing();
}
