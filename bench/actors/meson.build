library_sources += files(
  'actor.c',
  'backend.c',
  'cast.c',
  'client.c',
  'companions.c',
  'hot_reader.c',
  'page_writer.c',
  'stage.c',
  'trial.c',
  'wal_writer.c',
)
