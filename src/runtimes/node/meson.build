sources += files('node.c', 'node_agent.c')

foreach name : [
  'ava',
  'calls',
  'jest',
  'loader',
  'main',
  'mocha',
  'network',
  'node_test',
  'notes',
  'patch',
  'sources',
  'stack',
  'tests',
  'vitest',
  'workers',
]
  sources += custom_target('node-' + name, input: name + '.js', output: name + '.inc',
                           command: quote_for_c, capture: true)
endforeach
