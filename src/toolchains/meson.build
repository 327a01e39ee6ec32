sources += files(
  'needs.c',
  'presets.c',
  'recognise.c',
  'table.c',
  'toolchain.c',
)
