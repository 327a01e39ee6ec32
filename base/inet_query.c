#include "base/inet_query.h"

#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>
#include <netinet/tcp.h>
#include <string.h>
#include <sys/socket.h>

#include "base/error.h"

/* Those that the tables in /proc have. */
#define ALL_STATES ((1U << (TCP_CLOSING + 1)) - 1)

int inet_query_open(void) {
    int channel = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_SOCK_DIAG);
    return channel < 0 ? negative_errno() : channel;
}

static InetSocket read_socket(const struct inet_diag_msg *message) {
    InetSocket socket = {
        .address = {inet_map_ipv4(message->id.idiag_src), ntohs(message->id.idiag_sport)},
        .is_listening = message->idiag_state == TCP_LISTEN,
        .user = message->idiag_uid,
        .inode = message->idiag_inode,
    };

    if (message->idiag_family == AF_INET6)
        memcpy(&socket.address.host, message->id.idiag_src, sizeof socket.address.host);
    return socket;
}

/* The last message of an answer starts with its result, whether it is an error or not. */
static int read_answer(int channel, void (*visit)(const InetSocket *socket, void *context),
                       void *context) {
    _Alignas(struct nlmsghdr) char bytes[8192];

    for (;;) {
        const ssize_t got = recv(channel, bytes, sizeof bytes, 0);
        if (got <= 0)
            return negative_errno();
        for (size_t at = 0; at < (size_t)got;) {
            const struct nlmsghdr *header = (const void *)(bytes + at);
            const void *body = bytes + at + NLMSG_HDRLEN;
            if (header->nlmsg_type != SOCK_DIAG_BY_FAMILY)
                return *(const int *)body;
            const InetSocket socket = read_socket(body);
            visit(&socket, context);
            at += NLMSG_ALIGN(header->nlmsg_len);
        }
    }
}

int inet_query_port(int channel, uint16_t port, InetChoice choice,
                    void (*visit)(const InetSocket *socket, void *context), void *context) {
    static const uint8_t families[] = {AF_INET, AF_INET6};
    struct {
        struct nlmsghdr header;
        struct inet_diag_req_v2 body;
    } question = {
        .header = {sizeof question, SOCK_DIAG_BY_FAMILY, NLM_F_REQUEST | NLM_F_DUMP},
        .body = {.sdiag_protocol = IPPROTO_TCP,
                 .idiag_states = choice == INET_ALL ? ALL_STATES : 1U << TCP_LISTEN,
                 .id.idiag_sport = htons(port)},
    };
    int r = 0;

    for (size_t i = 0; r == 0 && i < COUNT_OF(families); i++) {
        question.body.sdiag_family = families[i];
        r = send(channel, &question, sizeof question, 0) < 0 ? negative_errno()
                                                             : read_answer(channel, visit, context);
    }
    return r;
}
