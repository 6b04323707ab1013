library_sources += files(
  'arena.c',
  'column_list.c',
  'column_table.c',
  'columns.c',
  'figure_text.c',
  'result.c',
  'row_draft.c',
  'row_set.c',
  'rows.c',
  'spelling.c',
)
