foreach name : [
  'config',
  'history',
  'marker',
  'notes',
]
  executable('fuzz_' + name, 'fuzz_@0@.c'.format(name), link_args: '-fsanitize=fuzzer',
             dependencies: core)
endforeach

# These fuzz a Runtime, in the way that subject.h describes.
foreach name : [
  'go',
  'jvm',
  'native',
  'python',
  'ruby',
]
  executable('fuzz_' + name, 'fuzz_@0@.c'.format(name), 'subject.c', dependencies: core,
             link_args: ['-fsanitize=fuzzer', '-Wl,--wrap=peek_bytes,--wrap=peek_string'])
endforeach
