library_sources += files(
  'result.c',
)
