#include "ns/network.h"

#include <arpa/inet.h>
#include <linux/rtnetlink.h>
#include <net/if.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

/* The same in every namespace. */
#define LOOPBACK_INDEX 1

/* By netlink: the ioctl needs an alias such as lo:0, which programs list as a second interface. */
static int add_address(unsigned char family, const char *text, unsigned char prefix_length) {
    size_t size = family == AF_INET ? sizeof(struct in_addr) : sizeof(struct in6_addr);
    struct {
        struct nlmsghdr header;
        struct ifaddrmsg message;
        struct rtattr attribute;
        struct in6_addr address;
    } request = {
        .header = {.nlmsg_len = (uint32_t)(sizeof request - sizeof request.address + size),
                   .nlmsg_type = RTM_NEWADDR,
                   .nlmsg_flags = NLM_F_REQUEST | NLM_F_ACK | NLM_F_CREATE},
        .message = {.ifa_family = family,
                    .ifa_prefixlen = prefix_length,
                    .ifa_flags = IFA_F_NODAD,
                    .ifa_scope = RT_SCOPE_HOST,
                    .ifa_index = LOOPBACK_INDEX},
        .attribute = {.rta_len = (unsigned short)RTA_LENGTH(size), .rta_type = IFA_LOCAL},
    };
    struct {
        struct nlmsghdr header;
        struct nlmsgerr result;
    } reply = {0};

    (void)inet_pton(family, text, &request.address);
    AUTO_CLOSE int kernel = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_ROUTE);
    if (kernel < 0 || send(kernel, &request, request.header.nlmsg_len, 0) < 0 ||
        recv(kernel, &reply, sizeof reply, 0) < 0)
        return negative_errno();
    return reply.header.nlmsg_type == NLMSG_ERROR ? reply.result.error : -EPROTO;
}

/* It may have the address already, or the kernel may have IPv6 switched off. */
static int add_address_if_possible(const char *text, unsigned char ipv6_prefix_length) {
    int r = strchr(text, ':') ? add_address(AF_INET6, text, ipv6_prefix_length)
                              : add_address(AF_INET, text, 32);
    return r == -EEXIST || r == -EOPNOTSUPP || r == -EAFNOSUPPORT || r == -EACCES ? 0 : r;
}

int network_set_up_loopback(const HostNetwork *host, Error *error) {
    struct ifreq request = {.ifr_name = "lo", .ifr_flags = IFF_UP | IFF_LOOPBACK | IFF_RUNNING};
    AUTO_CLOSE int control = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    if (control < 0 || ioctl(control, SIOCSIFFLAGS, &request) < 0)
        return FAIL(error, errno, "cannot bring up the loopback interface: %m");

    int r = add_address(AF_INET, "127.0.0.2", 8);
    if (r == 0 && !host->ipv4_only)
        r = add_address_if_possible("fe80::1", 64);
    for (size_t i = 0; r == 0 && i < host->addresses.count; i++)
        if (!string_after(host->addresses.items[i], "127."))
            r = add_address_if_possible(host->addresses.items[i], 128);
    return r < 0 ? FAIL(error, r, "cannot give the loopback interface an address: %m") : 0;
}
