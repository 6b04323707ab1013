subdir('cli')
subdir('patterns')
subdir('qualify')
subdir('run')
