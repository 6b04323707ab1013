library_sources += files(
  'result.c',
  'statistics.c',
)
