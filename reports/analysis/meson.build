library_sources += files(
  'comparison.c',
  'summary.c',
  'variation.c',
  'verdicts.c',
)
