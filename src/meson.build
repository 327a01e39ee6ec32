foreach directory : ['adopt', 'commands', 'options', 'report', 'run', 'scratch']
  subdir(directory)
endforeach
