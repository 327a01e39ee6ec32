foreach directory : ['adopt', 'commands', 'doctor', 'options', 'report', 'run', 'scratch']
  subdir(directory)
endforeach
