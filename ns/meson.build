sources += files(
  'rlimit.c',
)
