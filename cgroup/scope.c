#include "cgroup/scope.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/path.h"
#include "cgroup/hierarchy.h"
#include "cgroup/property.h"
#include "cgroup/resources.h"
#include "cgroup/sd_bus.h"

/* A manager notices an empty scope within 100 ms. After this long it is asked to stop it. */
#define VANISH_PATIENCE (500 * MSEC)
#define SHORTEST_NAP (MSEC / 4)
#define STOP_PATIENCE (5 * SECOND)

static int open_array_property(sd_bus_message *call, const char *name, const char *type) {
    int r = sd.sd_bus_message_open_container(call, 'r', "sv");
    if (r >= 0)
        r = sd.sd_bus_message_append(call, "s", name);
    return r < 0 ? r : sd.sd_bus_message_open_container(call, 'v', type);
}

static int close_array_property(sd_bus_message *call) {
    int r = sd.sd_bus_message_close_container(call);
    return r < 0 ? r : sd.sd_bus_message_close_container(call);
}

static int append_mask(sd_bus_message *call, const UnitProperty *property) {
    int r = open_array_property(call, property->name, "ay");
    if (r >= 0)
        r = sd.sd_bus_message_append_array(call, 'y', property->mask, sizeof property->mask);
    return r < 0 ? r : close_array_property(call);
}

/* Delegation also keeps an OOM kill from stopping the scope; OOMPolicy is unknown to 247. */
static int append_delegation(sd_bus_message *call, unsigned controllers) {
    ControllerNames names = cgroup_name_controllers(controllers);
    int r = open_array_property(call, "DelegateControllers", "as");
    if (r >= 0)
        r = sd.sd_bus_message_append_strv(call, (char **)names.items);
    return r < 0 ? r : close_array_property(call);
}

static int append_property(sd_bus_message *call, const char *assignment) {
    UnitProperty p;
    Error unused;
    if (unit_property_parse(assignment, &p, &unused) < 0)
        return -EINVAL;

    switch (p.type) {
    case PROPERTY_NUMBER:
        return sd.sd_bus_message_append(call, "(sv)", p.name, "t", p.number);
    case PROPERTY_SHARE:
        return sd.sd_bus_message_append(call, "(sv)", p.name, "u", (uint32_t)p.number);
    case PROPERTY_BOOLEAN:
        return sd.sd_bus_message_append(call, "(sv)", p.name, "b", (int)p.number);
    case PROPERTY_TEXT:
        return sd.sd_bus_message_append(call, "(sv)", p.name, "s", p.text);
    case PROPERTY_DEVICE:
        return sd.sd_bus_message_append(call, "(sv)", p.name, "a(st)", 1, p.text, p.number);
    default:
        return append_mask(call, &p);
    }
}

/* Pid 0 is the sender. A real number would name another process if we are in a PID namespace. */
static int append_fixed_properties(sd_bus_message *call, const ScopeRequest *request) {
    /* clang-format off */
    int r = sd.sd_bus_message_append(call, "(sv)(sv)(sv)(sv)",
        "PIDs", "au", 1, (uint32_t)0,
        "Description", "s", request->description,
        "CollectMode", "s", "inactive-or-failed",
        "TimeoutStopUSec", "t", (uint64_t)request->stop_timeout);
    /* clang-format on */
    if (r >= 0)
        r = append_delegation(call, request->controllers);
    if (r >= 0 && request->slice)
        r = sd.sd_bus_message_append(call, "(sv)", "Slice", "s", request->slice);
    if (r >= 0 && request->runtime_max != NEVER)
        r = sd.sd_bus_message_append(call, "(sv)", "RuntimeMaxUSec", "t",
                                     (uint64_t)request->runtime_max);
    return r >= 0 && request->lift_tasks_max ? append_property(call, "TasksMax=infinity") : r;
}

static int append_start(sd_bus_message *call, const void *context) {
    const ScopeRequest *request = context;
    int r = sd.sd_bus_message_append(call, "ss", request->unit, "fail");
    if (r >= 0)
        r = sd.sd_bus_message_open_container(call, 'a', "(sv)");
    if (r >= 0)
        r = append_fixed_properties(call, request);
    for (size_t i = 0; r >= 0 && i < request->properties->count; i++)
        r = append_property(call, request->properties->items[i]);
    if (r >= 0)
        r = sd.sd_bus_message_close_container(call);
    return r < 0 ? r : sd.sd_bus_message_append(call, "a(sa(sv))", 0);
}

static Usec end_of_nap(Usec waiting_since) {
    return deadline_in(SHORTEST_NAP + (clock_now() - waiting_since) / 8);
}

int scope_request(Manager *manager, const ScopeRequest *request, Error *error) {
    return manager_queue_job(manager, "StartTransientUnit", request->unit, append_start, request,
                             error);
}

/* The manager tells everyone else of the new unit before it reports the job's end. */
int scope_await_entry(Manager *manager, Error *error) {
    Usec began = clock_now();
    int r;

    while ((r = manager_await_job(manager, end_of_nap(began), error)) == -EINPROGRESS)
        if (cgroup_move_is_complete(manager->job_unit))
            return 0;
    return r;
}

int scope_confirm(Manager *manager, Error *error) {
    int r = manager->bus ? manager_await_job(manager, NEVER, error) : 0;
    manager_disconnect(manager);
    return r == -EIO ? r : 0;
}

char *scope_find_cgroup(const char *unit) {
    char *own = NULL;
    Error unused;
    if (cgroup_find_own(&own, &unused) == 0 && !string_equal(path_name(own), unit))
        release_memory(&own);
    return own;
}

int scope_check_properties(int scope_dir, const Strings *properties, Error *error) {
    for (size_t i = 0; i < properties->count; i++) {
        UnitProperty property;
        if (unit_property_parse(properties->items[i], &property, error) < 0)
            return -EINVAL;
        if (property.controller && !cgroup_has_controller(scope_dir, property.controller))
            return FAIL(error, ENOTSUP,
                        "%s needs the %s controller, which the manager lacks; add it to Delegate= "
                        "of user@.service, on a unified hierarchy",
                        properties->items[i], property.controller);
    }
    return 0;
}

/* The manager forgets the unit in the step in which it removes the cgroup. inotify could tell of
 * that, but closing it takes longer than this wait, and a user gets only 128 of them. */
static bool await_removal(const char *cgroup) {
    Usec began = clock_now();

    while (access(cgroup, F_OK) == 0) {
        if (clock_now() - began > VANISH_PATIENCE)
            return false;
        (void)poll_until(NULL, 0, end_of_nap(began));
    }
    return true;
}

static int append_stop(sd_bus_message *call, const void *unit) {
    return sd.sd_bus_message_append(call, "ss", (const char *)unit, "replace");
}

int scope_await_end(const char *unit, const char *cgroup, Error *error) {
    if (cgroup && await_removal(cgroup))
        return 0;

    Manager manager = manager_new(deadline_in(STOP_PATIENCE));
    int r = manager_queue_job(&manager, "StopUnit", unit, append_stop, unit, error);
    if (r == 0)
        r = manager_await_job(&manager, NEVER, error);
    manager_close(&manager);
    if (r == 0 || r == -ENOENT || (cgroup && access(cgroup, F_OK) < 0))
        return 0;
    error_prefix(error, "%s may still exist", unit);
    return r;
}
