library_sources += files(
  'column_table.c',
  'columns.c',
)
