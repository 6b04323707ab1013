library_sources += files(
  'barrier.c',
  'cache.c',
  'case.c',
  'figures.c',
  'files.c',
  'fit.c',
  'monitor.c',
  'other_users.c',
  'plan.c',
  'session.c',
  'tour.c',
  'warnings.c',
)
