library_sources += files(
  'cases.c',
  'configs.c',
  'defaults.c',
  'option_table.c',
  'options.c',
  'request.c',
)
