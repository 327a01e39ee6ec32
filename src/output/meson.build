sources += files(
  'destination.c',
  'formats.c',
  'outputs.c',
  'publish.c',
  'tracer.c',
)
