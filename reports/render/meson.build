library_sources += files(
  'chart.c',
  'chart_choice.c',
  'comparison_table.c',
  'grid.c',
  'html_page.c',
  'json_writer.c',
  'outliers.c',
  'repeat_command.c',
  'summary_table.c',
)
