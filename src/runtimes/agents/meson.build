sources += files('agent.c', 'entry.c', 'inbox.c', 'note.c')

# The build turns each file of an agent into a string.
quote_for_c = [find_program('sed'), '-f', files('quote.sed'), '@INPUT@']
