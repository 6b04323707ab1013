library_sources += files(
  'backend.c',
  'clients.c',
  'crew.c',
  'hot_reader.c',
  'trial.c',
)
