if get_option('tests')
  subdir('unit')
endif
if get_option('tests') or get_option('test_helpers')
  subdir('helpers')
endif
if get_option('fuzz')
  subdir('fuzz')
endif
