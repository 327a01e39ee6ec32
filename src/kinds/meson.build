sources += files(
  'blocked.c',
  'changed.c',
  'collect.c',
  'denied.c',
  'file.c',
  'kinds.c',
  'outside.c',
  'process.c',
  'show.c',
  'to_json.c',
)
