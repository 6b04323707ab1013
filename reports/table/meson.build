library_sources += files(
  'arena.c',
  'column_table.c',
  'columns.c',
  'result.c',
  'rows.c',
  'spelling.c',
)
