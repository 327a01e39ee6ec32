sources += files(
  'markdown.c',
  'outcome.c',
  'phrases.c',
  'render_annotations.c',
  'render_debt.c',
  'render_ending.c',
  'render_json.c',
  'render_junit.c',
  'render_leaks.c',
  'render_messages.c',
  'verdict.c',
)
