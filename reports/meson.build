subdir('analysis')
subdir('csv')
subdir('render')
subdir('table')
