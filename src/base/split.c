#include "base/split.h"

#include <string.h>

wilks_texts wk_split(wk_arena *arena, wilks_texts texts, const char *separators) {
    const char **pieces = NULL;
    size_t count = 0;
    for (size_t i = 0; i < texts.count; i++)
        for (const char *rest = texts.items[i], *end; rest; rest = *end ? end + 1 : NULL) {
            rest += strspn(rest, " ");
            end = rest + strcspn(rest, separators);
            size_t length = (size_t)(end - rest);
            while (length && rest[length - 1] == ' ') length--;
            pieces = wk_arena_grow(arena, pieces, count, sizeof *pieces);
            if (!pieces || !(pieces[count++] = wk_arena_text(arena, rest, length))) return (wilks_texts){0};
        }
    return (wilks_texts){pieces, count};
}
