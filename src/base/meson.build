library_sources += files(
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
