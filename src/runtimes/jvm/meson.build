sources += files(
  'compiled.c',
  'frames.c',
  'heap.c',
  'junit.c',
  'jvm.c',
  'layout.c',
  'method.c',
  'source_files.c',
  'vm.c',
)
