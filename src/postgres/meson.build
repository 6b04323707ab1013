library_sources += files(
  'conf_files.c',
  'conf_line.c',
  'cpu_cost_table.c',
  'cpu_costs.c',
  'parameter_table.c',
  'parameters.c',
  'server.c',
  'server_read.c',
  'snapshot.c',
  'snapshot_script.c',
  'sorting.c',
  'versions.c',
)
