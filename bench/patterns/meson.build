library_sources += files(
  'commit.c',
  'index_build.c',
  'load.c',
  'oltp.c',
  'pattern.c',
  'ring.c',
  'scans.c',
  'sort_file.c',
  'surface.c',
  'truncation.c',
  'vacuum.c',
  'wal_append.c',
)
