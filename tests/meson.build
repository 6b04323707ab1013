# Everything here is optional: the program builds without cmocka, FUSE or pytest.
subdir('unit')
subdir('fixtures')
subdir('fuzz')

pytest = find_program('pytest-3', 'pytest', required: false)
if pytest.found() and fuse.found()
  test('cli', pytest, workdir: meson.project_source_root(),
    env: {'IOBENCH': iobench.full_path()}, depends: [iobench, fixtures],
    suite: 'cli', is_parallel: false, timeout: 900)
else
  message('The command-line tests are left out: they need pytest and libfuse3')
endif
