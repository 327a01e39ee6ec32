sources += files(
  'property.c',
)
