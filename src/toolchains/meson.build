sources += files('presets.c')
