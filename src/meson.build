subdir('options')
