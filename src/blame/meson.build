sources += files(
  'adapter.c',
  'author.c',
  'blame.c',
  'denied.c',
  'filter.c',
  'git_ignore.c',
  'hook.c',
  'image.c',
  'living.c',
  'location.c',
  'makers.c',
  'marks.c',
  'observe.c',
  'outside.c',
  'records.c',
  'task.c',
  'thread.c',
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
