/* The options that belong to the program, and the walk over all of a command's. */
#include "cli.h"

#define FIELD(name) .offset = offsetof(shared_options, name)

const wilks_option shared_option_table[] = {
    {"json", NULL, "print one JSON object; short for --format json", WILKS_OPTION_FLAG, FIELD(json)},
    {"format", "text|json|csv|markdown|latex|html|svg", "how to write the result", WILKS_OPTION_CHOICE, FIELD(format)},
    {"only", "NAME", "the table to write as CSV, or the plots to draw as SVG", WILKS_OPTION_TEXT, FIELD(only)},
    {"digits", "N", "significant digits to show; JSON and CSV always have them all", WILKS_OPTION_COUNT, FIELD(digits)},
    {"output", "FILE", "write the result here; the name's ending chooses the format", WILKS_OPTION_PATH, FIELD(output)},
    {"report", "FILE.html", "also write a self-contained page, with plots", WILKS_OPTION_PATH, FIELD(report)},
    {"plots", "FILE.svg", "also draw the plots, on one sheet", WILKS_OPTION_PATH, FIELD(plots)},
    {"threads", "N", "use at most this many threads; never changes a result", WILKS_OPTION_COUNT, FIELD(threads)},
    {"kernels", "baseline|avx2|avx512", "the instruction set; by default the best that the processor has",
     WILKS_OPTION_CHOICE, FIELD(kernels)},
    {"help", NULL, "show the options and some examples", WILKS_OPTION_FLAG, FIELD(help)},
    {0},
};

const wilks_option *next_option(option_walk *walk) {
    if (walk->option) {
        walk->option++;
    } else {
        walk->group = walk->command->groups;
        walk->option = walk->group->options ? walk->group->options : shared_option_table;
    }
    while (!walk->option->name && walk->group->options) {
        walk->group++;
        walk->option = walk->group->options ? walk->group->options : shared_option_table;
    }
    return walk->option->name ? walk->option : NULL;
}

bool is_positional(const wilks_option *option) { return option->flags & WILKS_POSITIONAL; }

bool is_repeated(const wilks_option *option) {
    return option->kind == WILKS_OPTION_TEXTS || option->kind == WILKS_OPTION_PATHS;
}
