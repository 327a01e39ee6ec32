sources += files(
  'gc.c',
  'listing.c',
  'ps.c',
  'stop.c',
  'survey.c',
)
