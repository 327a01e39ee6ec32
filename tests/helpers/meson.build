# Programs that the black-box tests run.
