/* Resource settings of a unit, from systemd-run's spelling to the manager's. */
#pragma once

#include <stdint.h>

#include "base/error.h"

typedef enum {
    PROPERTY_NUMBER,  /* t */
    PROPERTY_SHARE,   /* u, where UINT32_MAX is 100% */
    PROPERTY_BOOLEAN, /* b */
    PROPERTY_TEXT,    /* s */
    PROPERTY_MASK,    /* ay */
    PROPERTY_DEVICE,  /* a(st), with one entry */
} PropertyType;

typedef struct {
    char name[48];
    PropertyType type;
    uint64_t number;
    char text[256];
    uint8_t mask[128];
    const char *controller; /* that must be there for it to hold, or NULL */
} UnitProperty;

int unit_property_parse(const char *assignment, UnitProperty *property, Error *error);
