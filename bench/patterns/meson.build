library_sources += files(
  'backend.c',
  'commit.c',
  'hot_reader.c',
  'load.c',
  'pattern.c',
  'ring.c',
  'scan.c',
  'vacuum.c',
  'wal.c',
)
