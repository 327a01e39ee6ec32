foreach directory : ['commands', 'options', 'report', 'run', 'scratch']
  subdir(directory)
endforeach
