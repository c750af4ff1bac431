/* Lists written as text. */
#ifndef WK_BASE_SPLIT_H
#define WK_BASE_SPLIT_H

#include "base/arena.h"

/* Cuts all the texts at any of the `separators`, and trims the spaces around each piece. Check the arena for failure.
 */
wilks_texts wk_split(wk_arena *arena, wilks_texts texts, const char *separators);

#endif
