/* Options whose values are lists, such as --n 10,12. Repeating the option continues the list. */
#ifndef WK_COMMAND_LISTS_H
#define WK_COMMAND_LISTS_H

#include "base/split.h"

/* Numbers, or fractions such as 9/16, between commas or semicolons. */
wilks_status wk_list_numbers(wk_arena *arena, const char *option, wilks_texts given, wilks_numbers *out,
                             wilks_error *error);

#endif
