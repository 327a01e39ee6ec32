#include "src/leaks/sysv.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "base/fd.h"
#include "base/path.h"

#define COLUMNS 14

static const struct {
    const char *path, *type;
    int bytes_column, changed_column;
} tables[AREA_COUNT] = {
    [AREA_SYSV_SHM] = {"/proc/sysvipc/shm", "shared-memory", 3, 13},
    [AREA_SYSV_SEM] = {"/proc/sysvipc/sem", "semaphore-set", -1, 9},
    [AREA_SYSV_MSG] = {"/proc/sysvipc/msg", "message-queue", 3, 13},
};

bool sysv_is_area(Area area) {
    return tables[area].path != NULL;
}

const char *sysv_type(Area area) {
    return tables[area].type;
}

int sysv_open_table(Area area) {
    int table = open(tables[area].path, O_RDONLY | O_CLOEXEC);
    return table < 0 ? negative_errno() : table;
}

static SysvObject parse_row(char *row, Area area) {
    long long columns[COLUMNS];
    for (size_t i = 0; i < COLUMNS; i++)
        columns[i] = strtoll(row, &row, 10);

    SysvObject object = {
        .id = (uint64_t)columns[1],
        .bytes = tables[area].bytes_column < 0 ? -1 : columns[tables[area].bytes_column],
        .changed = columns[tables[area].changed_column] * SECOND,
    };
    format_into(object.name, sizeof object.name, "sysv-%s-%08x", path_name(tables[area].path),
                (unsigned)columns[0]);
    return object;
}

int sysv_visit(int table, Area area, void (*visit)(const SysvObject *object, void *context),
               void *context) {
    AUTO_TEXT Text text = {0};
    int r = lseek(table, 0, SEEK_SET) < 0 ? negative_errno() : fd_read_all(table, SIZE_MAX, &text);
    if (r < 0)
        return r;

    char *rest = text.data;
    strsep(&rest, "\n"); /* the heading */
    for (char *row; (row = strsep(&rest, "\n")) && *row;) {
        SysvObject object = parse_row(row, area);
        visit(&object, context);
    }
    return 0;
}
