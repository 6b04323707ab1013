library_sources += files(
  'bulk.c',
  'file.c',
  'io_queue.c',
)
