if get_option('tests')
  subdir('unit')
endif
if get_option('fuzz')
  subdir('fuzz')
endif
