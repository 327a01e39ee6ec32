sources += files(
  'landlock.c',
  'mount.c',
  'network.c',
  'rlimit.c',
  'spawn.c',
  'user.c',
)
