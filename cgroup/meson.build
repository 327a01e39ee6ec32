sources += files(
  'cgroup.c',
  'hierarchy.c',
  'manager.c',
  'property.c',
  'resources.c',
  'scope.c',
  'sd_bus.c',
)
