#include "cgroup/sd_bus.h"

SdBus sd;

int sd_load(Error *error) {
    static const char *const names[] = {SD_BUS_FUNCTIONS(LIBRARY_NAME)};
    return LIBRARY_LOAD("libsystemd.so.0", names, sd, error);
}
