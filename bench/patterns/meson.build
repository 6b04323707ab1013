library_sources += files(
  'commit.c',
  'load.c',
  'pattern.c',
  'ring.c',
  'scans.c',
  'vacuum.c',
  'wal_append.c',
)
