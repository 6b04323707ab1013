library_sources += files(
  'commit.c',
  'load.c',
  'oltp.c',
  'pattern.c',
  'ring.c',
  'scans.c',
  'surface.c',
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
