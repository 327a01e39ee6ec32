# Programs that the black-box tests run.
executable('restrict', 'restrict.c')
