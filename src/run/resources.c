#include "src/run/resources.h"

#include "base/walk.h"
#include "ns/reclaim.h"

Resources resources_new(ResourceRecord *record, int base, const char *root_path) {
    return (Resources){
        .record = record,
        .root = {base, root_path, &record->root, .dir = -1, .tmp = -1},
        .cgroup = -1,
    };
}

void resources_close(Resources *resources) {
    root_close(&resources->root);
    release_fd(&resources->cgroup);
    places_close(&resources->places);
}

static bool has_tmpfs(const Resources *resources) {
    return resources->record->scratch == SCRATCH_TMPFS;
}

int resources_scratch(const Resources *resources) {
    return has_tmpfs(resources) ? places_fd(&resources->places, AREA_TMPDIR) : resources->root.tmp;
}

Places resources_places(const Resources *resources) {
    const Root *root = &resources->root;
    Places places = resources->places;

    for (size_t i = 0; i < places.count; i++)
        if (places.items[i].area == AREA_TMPDIR)
            places.items[i].fd = resources_scratch(resources);
    /* With --user, the suite cannot write there. */
    if (!root->record->account)
        places_add(&places, AREA_ROOT, root->path, PLACE_CHANGEABLE)->fd = root->dir;
    if (has_tmpfs(resources)) {
        Place *beneath = places_add(&places, AREA_BENEATH_MOUNT, NULL, PLACE_CHANGEABLE);
        beneath->fd = root->tmp;
        beneath->found_empty = root->record->tmp_removed;
    }
    return places;
}

void resources_reclaim_files(const Resources *resources) {
    const Root *root = &resources->root;
    const Places *places = &resources->places;
    AUTO_CLOSE int tmp = walk_open_child(root->dir, ROOT_TMP);
    AUTO_CLOSE int runtime = walk_open_child(root->dir, ROOT_RUNTIME);
    AUTO_CLOSE int home = walk_open_child(root->dir, ROOT_HOME);
    const int directories[] = {
        tmp,
        runtime,
        home,
        places_fd(places, AREA_TMPDIR),
        places_fd(places, AREA_TMP),
        places_fd(places, AREA_VAR_TMP),
        places_fd(places, AREA_SHM),
    };

    subids_reclaim(directories, COUNT_OF(directories), root->record->account);
}

void resources_follow_home(Resources *resources) {
    Places *places = &resources->places;

    for (Place *place = places->items; place < places->items + places->count; place++) {
        if (place->area != AREA_HOME)
            continue;
        int now = walk_open_child(resources->root.dir, ROOT_HOME);
        if (now < 0)
            return;
        release_fd(&place->fd);
        place->fd = now;
    }
}

const char *record_unit(const ResourceRecord *record) {
    return record->containment == CONTAINMENT_SCOPE ? record->scope.unit : "";
}
