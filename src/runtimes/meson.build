sources += files(
  'peek.c',
  'program.c',
  'project.c',
  'reading.c',
  'runtimes.c',
  'symbol.c',
)
