sources += files(
  'code.c',
  'frames.c',
  'layout.c',
  'lines.c',
  'object.c',
  'python.c',
  'runners.c',
  'threads.c',
)
