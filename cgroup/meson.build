sources += files(
  'caller_limits.c',
  'cgroup.c',
  'hierarchy.c',
  'login.c',
  'manager.c',
  'property.c',
  'readback.c',
  'resources.c',
  'scope.c',
  'sd_bus.c',
  'unit_value.c',
)
