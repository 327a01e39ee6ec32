sources += files(
  'adapter.c',
  'blame.c',
  'call_origin.c',
  'denied.c',
  'exposure.c',
  'family.c',
  'filter.c',
  'git_ignore.c',
  'hook.c',
  'living.c',
  'loan.c',
  'location.c',
  'observe.c',
  'outside.c',
  'records.c',
  'task.c',
  'tracker.c',
  'vfork.c',
)

foreach adapter : [
  'go.go',
  'jest.js',
  'junit5.java',
  'minitest.rb',
  'mocha.js',
  'rspec.rb',
  'unittest_runner.py',
  'vitest.js',
]
  sources += custom_target(adapter,
    input: ['adapters/quote.sed', 'adapters' / adapter],
    output: adapter.split('.')[0] + '.inc',
    command: [find_program('sed'), '-f', '@INPUT0@', '@INPUT1@'],
    capture: true,
  )
endforeach
