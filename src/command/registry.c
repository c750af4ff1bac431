/* The list of commands. Each is defined in the file of its name. */
#include "command/command.h"

#include <string.h>

#define COMMAND(name) extern const wilks_command wk_##name##_command __attribute__((weak));
#include "command/registry.def"
#undef COMMAND

static const wilks_command *const commands[] = {
#define COMMAND(name) &wk_##name##_command,
#include "command/registry.def"
#undef COMMAND
};

const wilks_command *wilks_command_at(size_t index) {
    for (size_t i = 0; i < WK_COUNT(commands); i++)
        if (commands[i] && !index--) return commands[i];
    return NULL;
}

const wilks_command *wilks_command_find(const char *name) {
    const wilks_command *command;
    for (size_t i = 0; (command = wilks_command_at(i)) && strcmp(command->name, name) != 0;) i++;
    return command;
}
