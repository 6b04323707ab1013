library_sources += files(
  'counts.c',
  'histogram.c',
  'phase.c',
  'statistics.c',
)
