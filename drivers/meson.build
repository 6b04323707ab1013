library_sources += files(
  'driver.c',
  'io_uring.c',
  'libaio.c',
  'sync.c',
  'worker.c',
)
