library_sources += files(
  'conf_files.c',
  'conf_line.c',
  'parameter_table.c',
  'parameters.c',
  'server.c',
  'server_read.c',
  'snapshot.c',
  'snapshot_script.c',
  'versions.c',
)
