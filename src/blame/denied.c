#include "src/blame/denied.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>

#include "base/path.h"
#include "base/walk.h"

typedef struct {
    char *path;
    bool needs_directory; /* a grant for the path itself would not do */
    CallOrigin *origin;
} Denial;

static bool is_granted(const LandlockPolicy *policy, FileId id, WriteKind kind) {
    for (size_t i = 0; i < policy->count; i++)
        if (file_id_equal(policy->items[i].id, id) &&
            (policy->items[i].grant == GRANT_WRITE || kind == WRITE_SOCKET))
            return true;
    return false;
}

int denied_by(const LandlockPolicy *policy, const Location *location, WriteKind kind) {
    struct statx below, here = location->dir_status;
    AUTO_CLOSE int dir = -1;

    if (kind == WRITE_CONTENT && is_granted(policy, walk_file_id(&location->status), kind))
        return 0;
    do {
        if (is_granted(policy, walk_file_id(&here), kind))
            return 0;
        int above = openat(dir < 0 ? location->dir : dir, "..", O_PATH | O_CLOEXEC);
        if (above < 0)
            return negative_errno();
        release_fd(&dir);
        dir = above;
        below = here;
        int r = walk_stat(dir, "", &here);
        if (r < 0)
            return r;
    } while (here.stx_mnt_id != below.stx_mnt_id || here.stx_ino != below.stx_ino);
    return 1;
}

bool denials_add(Denials *denials, const Location *location, WriteKind kind, CallOrigin *origin) {
    AUTO_FREE char *path = location_path(location);

    if (!path || (denials->by_path.count >= DENIALS_MAX && !map_find(&denials->by_path, path)))
        return false;
    path_tidy(path);
    Denial *denial = map_obtain(&denials->by_path, path, sizeof *denial);
    denial->needs_directory |= kind != WRITE_CONTENT;
    if (!denial->origin)
        denial->origin = call_origin_hold(origin);
    return true;
}

static int compare_paths(const void *a, const void *b) {
    return strcmp((*(const Denial *const *)a)->path, (*(const Denial *const *)b)->path);
}

void denials_list(const Denials *denials, Collector *collector) {
    size_t count = denials->by_path.count;
    AUTO_FREE const Denial **sorted = must_have(calloc(count + 1, sizeof(Denial *)));

    for (size_t i = 0; i < count; i++)
        sorted[i] = denials->by_path.items[i];
    qsort(sorted, count, sizeof(Denial *), compare_paths);

    for (size_t i = 0; i < count; i++) {
        const Denial *denial = sorted[i];
        AUTO_FREE char *directory = path_parent(denial->path);
        Origin origin;
        call_origin_describe(denial->origin, &origin);
        collector_add(collector,
                      &(Leak){denial->path, denial->path,
                              .pattern = denial->needs_directory ? directory : denial->path,
                              .origin = &origin});
    }
}
