#include "src/toolchains/toolchain.h"

#include <string.h>

#include "base/text.h"

bool word_next(const char *list, Word *word) {
    const char *at = word->start ? word->start + word->length : list;

    if (!at)
        return false;
    word->start = at + (*at == ' ');
    word->length = (size_t)(strchrnul(word->start, ' ') - word->start);
    return word->length > 0;
}

char *word_fill(Word word, const char *placeholder, const char *value) {
    const char *at = word.start, *end = word.start + word.length;
    Text filled = {0};

    for (const char *found;
         (found = memmem(at, (size_t)(end - at), placeholder, strlen(placeholder)));
         at = found + strlen(placeholder)) {
        text_add_bytes(&filled, at, (size_t)(found - at));
        text_add(&filled, value);
    }
    text_add_bytes(&filled, at, (size_t)(end - at));
    return filled.data;
}
