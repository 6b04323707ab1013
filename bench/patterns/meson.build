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
library_sources += files(
  '../actors/audit.c',
  '../actors/background_writer.c',
  '../actors/bank.c',
  '../actors/checkpoint.c',
  '../actors/checkpointer.c',
  '../actors/recovery.c',
  '../actors/transaction.c',
)
