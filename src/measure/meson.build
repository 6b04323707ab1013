library_sources += files(
  'counts.c',
  'histogram.c',
  'phase.c',
  'schedule.c',
  'statistics.c',
  'worst_second.c',
)
