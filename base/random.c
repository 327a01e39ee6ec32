#include "base/random.h"

#include <string.h>
#include <sys/random.h>

#include "base/error.h"

int random_bytes(void *bytes, size_t length) {
    return getrandom(bytes, length, 0) == (ssize_t)length ? 0 : negative_errno();
}

int random_string(char *string, size_t size, const char *alphabet) {
    size_t choices = strlen(alphabet);
    int r = random_bytes(string, size - 1);
    if (r < 0)
        return r;
    for (size_t i = 0; i + 1 < size; i++)
        string[i] = alphabet[(unsigned char)string[i] % choices];
    string[size - 1] = '\0';
    return 0;
}
