sources += files(
  'keep.c',
  'leaks.c',
  'marker.c',
  'patterns.c',
  'root.c',
  'scan.c',
  'sysv.c',
)
