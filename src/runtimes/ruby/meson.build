sources += files('frames.c', 'ruby.c', 'ruby_agent.c')

foreach name : ['calls', 'loader', 'notes', 'runners', 'sockets', 'tests']
  sources += custom_target('ruby-' + name, input: name + '.rb', output: name + '.inc',
                           command: quote_for_c, capture: true)
endforeach
