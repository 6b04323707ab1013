library_sources += files(
  'backend.c',
  'clients.c',
  'crew.c',
  'hot_reader.c',
  'phase.c',
  'trial.c',
)
