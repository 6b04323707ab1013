library_sources += files(
  'histogram.c',
  'result.c',
  'statistics.c',
)
