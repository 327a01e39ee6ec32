check = dependency('check')

foreach name : [
  'quantity',
]
  test(name, executable('test_' + name, 'test_@0@.c'.format(name), 'unit.c',
                        c_args: '-Wno-conversion', dependencies: [core, check]))
endforeach
