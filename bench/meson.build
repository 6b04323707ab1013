subdir('cli')
subdir('patterns')
subdir('qualify')
subdir('run')

program_sources += files('main.c')
