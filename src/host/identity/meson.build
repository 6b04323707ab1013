library_sources += files(
  'available_memory.c',
  'block.c',
  'cgroups.c',
  'counters.c',
  'disk.c',
  'filesystem.c',
  'hardware.c',
  'host_limits.c',
  'mounts.c',
  'sysfs.c',
)
