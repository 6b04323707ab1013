library_sources += files(
  'batches.c',
  'comparison.c',
  'digest.c',
  'headlines.c',
  'peers.c',
  'summary.c',
  'variation.c',
  'verdicts.c',
)
