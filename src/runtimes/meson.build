sources += files(
  'announcement.c',
  'image.c',
  'marks.c',
  'peek.c',
  'program.c',
  'project.c',
  'reader.c',
  'reading.c',
  'runtimes.c',
  'scripts.c',
  'symbol.c',
)
subdir('go')
subdir('jvm')
subdir('native')
subdir('python')

subdir('agents')
subdir('node')
subdir('ruby')
