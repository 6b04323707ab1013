library_sources += files(
  'csv_appender.c',
  'csv_document.c',
  'csv_reader.c',
  'csv_writer.c',
  'encoding.c',
  'line_source.c',
  'output_file.c',
  'seal.c',
)
