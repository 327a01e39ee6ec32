# Programs that the black-box tests run.
executable('restrict', 'restrict.c')
executable('linger', 'linger.c', dependencies: dependency('threads'))
executable('litter', 'litter.c')
executable('mmaplock', 'mmaplock.c', dependencies: dependency('threads'))
executable('ring', 'ring.c')
executable('tally', 'tally.c')
executable('failcall', 'failcall.c')
# It is also loaded into programs that have no sanitizer runtime.
shared_module('tripwire', 'tripwire.c', name_prefix: '', override_options: ['b_sanitize=none'])
executable('creator', 'creator.c')
executable('creator-static', 'creator.c', link_args: '-static',
  override_options: ['b_sanitize=none', 'b_pie=false'])
