sources += files(
  'functions.c',
  'go.c',
  'goroutines.c',
  'layout.c',
  'module.c',
  'sites.c',
  'sources.c',
  'tests.c',
  'unwind.c',
)
