#include "ns/host_network.h"

#include <fcntl.h>
#include <ifaddrs.h>
#include <limits.h>
#include <netinet/in.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "base/fd.h"
#include "ns/program.h"

#define LOOKUP_PATIENCE SECOND
#define HOSTS_MAX ((size_t)64 << 20)
#define PING_GROUPS "/proc/sys/net/ipv4/ping_group_range"

/* These decide what a socket call returns, and a new namespace resets them. The first port for
 * users may not lie above the start of the local range, so the range is set first. */
static const char *const setting_paths[] = {
    PING_GROUPS,
    "/proc/sys/net/ipv4/ip_local_port_range",
    "/proc/sys/net/ipv4/ip_unprivileged_port_start",
    "/proc/sys/net/ipv4/ip_nonlocal_bind",
    "/proc/sys/net/ipv4/tcp_tw_reuse",
    "/proc/sys/net/ipv6/ip_nonlocal_bind",
    "/proc/sys/net/ipv6/bindv6only",
    "/proc/sys/net/core/somaxconn",
};

static bool is_ipv4_only(void) {
    struct ifaddrs *list;
    bool ipv4 = false, ipv6 = false;

    /* glibc too assumes both families when it cannot tell. */
    if (getifaddrs(&list) < 0)
        return false;
    for (const struct ifaddrs *at = list; at; at = at->ifa_next) {
        const void *address = at->ifa_addr;
        const struct sockaddr_in *four = address;
        const struct sockaddr_in6 *six = address;
        if (address && at->ifa_addr->sa_family == AF_INET)
            ipv4 |= four->sin_addr.s_addr != htonl(INADDR_LOOPBACK);
        if (address && at->ifa_addr->sa_family == AF_INET6)
            ipv6 |= !IN6_IS_ADDR_LOOPBACK(&six->sin6_addr);
    }
    freeifaddrs(list);
    return ipv4 && !ipv6;
}

static void read_settings(HostNetwork *host) {
    AUTO_CLOSE int ping = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, IPPROTO_ICMP);

    host->may_ping = ping >= 0;
    for (size_t i = 0; i < COUNT_OF(setting_paths); i++) {
        AUTO_TEXT Text value = {0};
        if (file_read_at(AT_FDCWD, setting_paths[i], 256, &value) < 0)
            continue;
        strings_add(&host->settings, setting_paths[i]);
        strings_add(&host->settings, text_string(&value));
    }
}

static bool hosts_file_has(const Text *hosts, const char *name) {
    AUTO_FREE char *copy = string_copy(text_string(hosts));

    for (char *lines = copy, *line; (line = strsep(&lines, "\n"));)
        for (char *words = strsep(&line, "#"), *word; (word = strsep(&words, " \t\r"));)
            if (strcasecmp(word, name) == 0)
                return true;
    return false;
}

/* Each line of the answer has an address and a socket type. The first also has the full name,
 * which is returned if it is there. */
static const char *take_addresses(char *answer, Strings *addresses) {
    const char *full_name = NULL;

    for (char *line; (line = strsep(&answer, "\n"));) {
        char *rest, *address = strtok_r(line, " \t", &rest);
        if (!address || !strtok_r(NULL, " \t", &rest) || strchr(address, '%'))
            continue;
        strings_add_unique(addresses, address);
        if (!full_name)
            full_name = strtok_r(NULL, " \t", &rest);
    }
    return full_name;
}

/* getent is asked because a static binary cannot load the system's resolver. */
static void resolve_own_name(HostNetwork *host) {
    AUTO_FREE char *getent = program_find("getent");
    AUTO_TEXT Text answer = {0};
    char name[HOST_NAME_MAX + 1] = "";

    if (!getent || gethostname(name, sizeof name) < 0 ||
        program_capture((const char *[]){getent, "ahosts", name, NULL},
                        deadline_in(LOOKUP_PATIENCE), &answer) != 0)
        return;
    const char *full_name = take_addresses(answer.data, &host->addresses);
    if (file_read_at(AT_FDCWD, "/etc/hosts", HOSTS_MAX, &host->hosts) < 0 ||
        hosts_file_has(&host->hosts, name) || host->addresses.count == 0) {
        text_free(&host->hosts);
        return;
    }
    text_add(&host->hosts, "\n");
    for (size_t i = 0; i < host->addresses.count; i++)
        text_format(&host->hosts, "%s %s %s\n", host->addresses.items[i],
                    full_name ? full_name : "", name);
}

void host_network_read(HostNetwork *host) {
    *host = (HostNetwork){.ipv4_only = is_ipv4_only()};
    read_settings(host);
    resolve_own_name(host);
}

void host_network_apply_settings(const HostNetwork *host, bool in_user_namespace) {
    AUTO_FREE char *own_group = string_format("%u %u", getegid(), getegid());

    for (size_t i = 0; i < host->settings.count; i += 2) {
        const char *path = host->settings.items[i], *value = host->settings.items[i + 1];
        /* In a user namespace the range may name only groups that are mapped there. */
        if (in_user_namespace && string_equal(path, PING_GROUPS))
            value = host->may_ping ? own_group : NULL;
        if (value)
            (void)file_write_at(AT_FDCWD, path, value);
    }
}
