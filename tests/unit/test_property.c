#include "cgroup/property.h"
#include "tests/unit/unit.h"

static const struct {
    const char *assignment, *name;
    PropertyType type;
    uint64_t number;
} valid[] = {
    {"MemoryMax=1G", "MemoryMax", PROPERTY_NUMBER, 1 << 30},
    {"MemoryMax=infinity", "MemoryMax", PROPERTY_NUMBER, UINT64_MAX},
    {"MemoryHigh=100%", "MemoryHighScale", PROPERTY_SHARE, UINT32_MAX},
    {"TasksMax=50%", "TasksMaxScale", PROPERTY_SHARE, UINT32_MAX / 2},
    {"CPUQuota=12.5%", "CPUQuotaPerSecUSec", PROPERTY_NUMBER, 125000},
    {"RuntimeMaxSec=5min", "RuntimeMaxUSec", PROPERTY_NUMBER, 300000000},
    {"IOAccounting=Yes", "IOAccounting", PROPERTY_BOOLEAN, 1},
    {"IOReadBandwidthMax=/dev/sda 5M", "IOReadBandwidthMax", PROPERTY_DEVICE, 5000000},
};

START_TEST(settings_get_the_managers_spelling) {
    UnitProperty property;
    Error error;
    ck_assert_int_eq(unit_property_parse(valid[_i].assignment, &property, &error), 0);
    ck_assert_str_eq(property.name, valid[_i].name);
    ck_assert_int_eq(property.type, valid[_i].type);
    ck_assert_uint_eq(property.number, valid[_i].number);
}
END_TEST

START_TEST(cpu_lists_become_masks) {
    UnitProperty property;
    Error error;
    ck_assert_int_eq(unit_property_parse("AllowedCPUs=0-2,9", &property, &error), 0);
    ck_assert_mem_eq(property.mask, "\x07\x02\x00", 3);
}
END_TEST

static const char *const invalid[] = {
    "MemoryMax",           "MemoryMax=",      "MemoryMax=101%",   "CPUWeight=0",
    "CPUQuota=50",         "AllowedCPUs=3-1", "AllowedCPUs=9999", "IOReadIOPSMax=/dev/sda",
    "IOReadIOPSMax=sda 1", "PIDs=1",          "Delegate=no"};

START_TEST(other_settings_are_refused) {
    UnitProperty property;
    Error error;
    ck_assert_int_eq(unit_property_parse(invalid[_i], &property, &error), -EINVAL);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, settings_get_the_managers_spelling, 0, COUNT_OF(valid));
    tcase_add_test(tests, cpu_lists_become_masks);
    tcase_add_loop_test(tests, other_settings_are_refused, 0, COUNT_OF(invalid));
}
