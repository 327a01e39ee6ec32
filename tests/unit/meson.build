check = dependency('check')

foreach name : [
  'ceilings',
  'collector',
  'caller_limits',
  'config',
  'config_edit',
  'errand',
  'escape',
  'findings',
  'fold',
  'history',
  'hook',
  'judge',
  'loop',
  'map',
  'marker',
  'marks',
  'places',
  'process',
  'project',
  'property',
  'quantity',
  'records',
  'teardown',
  'verdict',
]
  test(name, executable('test_' + name, 'test_@0@.c'.format(name), 'unit.c',
                        c_args: '-Wno-conversion', dependencies: [core, check]))
endforeach
