library_sources += files(
  'versions.c',
)
