sources += files(
  'outcome.c',
  'phrases.c',
  'render_annotations.c',
  'render_ending.c',
  'render_json.c',
  'render_junit.c',
  'render_leaks.c',
  'render_messages.c',
  'verdict.c',
)
