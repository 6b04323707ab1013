# Each name is a cmocka program, test_NAME.c.
unit_tests = [
]

foreach name : cmocka.found() ? unit_tests : []
  test(name, executable('test_' + name, 'test_' + name + '.c',
    dependencies: [iobench_library, cmocka]), suite: 'unit', timeout: 120)
endforeach
