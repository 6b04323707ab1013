library_sources += files(
  'available_memory.c',
  'block.c',
  'counters.c',
  'disk.c',
  'filesystem.c',
  'hardware.c',
  'mounts.c',
  'sysfs.c',
)
