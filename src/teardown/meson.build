sources += files(
  'abandoned.c',
  'census.c',
  'clues.c',
  'drain.c',
  'filters.c',
  'inspect.c',
  'members.c',
  'notes.c',
  'teardown.c',
)
