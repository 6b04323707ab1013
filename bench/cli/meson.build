program_sources += files(
  'arguments.c',
  'command_compare.c',
  'command_info.c',
  'command_prepare.c',
  'command_profiles.c',
  'command_qualify.c',
  'command_report.c',
  'command_run.c',
  'commands.c',
  'console.c',
  'help.c',
  'progress.c',
)
