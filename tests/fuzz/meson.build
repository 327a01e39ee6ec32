foreach name : [
  'config',
  'history',
  'marker',
]
  executable('fuzz_' + name, 'fuzz_@0@.c'.format(name), link_args: '-fsanitize=fuzzer',
             dependencies: core)
endforeach
