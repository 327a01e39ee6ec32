sources += files(
  'binary.c',
  'check.c',
  'elfutils.c',
  'gtest.c',
  'libtest.c',
  'machine_code.c',
  'native.c',
  'rule.c',
  'runner.c',
  'source.c',
  'unwind.c',
)
