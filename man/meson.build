scdoc = find_program('scdoc', native: true, required: get_option('man'))
pages = [
  'nsrun.1',
  'nsrun-doctor.1',
  'nsrun-review.1',
  'nsrun-report.5',
  'nsrun.conf.5',
  'nsrun-blame.7',
]

foreach page : scdoc.found() ? pages : []
  custom_target(page, input: page + '.scd', output: page, capture: true,
                command: ['sh', '-c', '"$0" <"$1"', scdoc, '@INPUT@'],
                install: true, install_dir: get_option('mandir') / 'man' + page.split('.')[-1])
endforeach
