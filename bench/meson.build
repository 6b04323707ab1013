subdir('cli')
subdir('qualify')

program_sources += files('main.c')
