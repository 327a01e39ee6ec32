#include "ns/network.h"

#include <net/if.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

int network_raise_loopback(Error *error) {
    struct ifreq request = {.ifr_name = "lo", .ifr_flags = IFF_UP | IFF_LOOPBACK | IFF_RUNNING};
    AUTO_CLOSE int control = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    if (control < 0 || ioctl(control, SIOCSIFFLAGS, &request) < 0)
        return FAIL(error, errno, "cannot bring up the loopback interface: %m");
    return 0;
}
