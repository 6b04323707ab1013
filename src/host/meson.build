subdir('identity')
library_sources += files(
  'page_cache.c',
  'scratch.c',
  'signature.c',
  'space.c',
  'target.c',
  'target_file.c',
  'target_overlap.c',
  'topology.c',
)
