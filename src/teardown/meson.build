sources += files(
  'census.c',
  'clues.c',
  'drain.c',
  'filters.c',
  'inspect.c',
  'notes.c',
  'teardown.c',
)
