library_sources += files(
  'bell.c',
  'brake.c',
  'clock.c',
  'error.c',
  'memory.c',
  'path.c',
  'random.c',
  'stop.c',
  'text.c',
  'text_buffer.c',
  'thread.c',
  'units.c',
)
