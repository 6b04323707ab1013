library_sources += files(
  'comparison.c',
  'peers.c',
  'summary.c',
  'variation.c',
  'verdicts.c',
)
