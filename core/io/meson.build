layer_sources = files(
  'decimal.c',
  'detect.c',
  'fields.c',
  'file_name.c',
  'format.c',
  'gzip_read.c',
  'interrupts.c',
  'load.c',
  'matrix_market.c',
  'notation.c',
  'npy_header.c',
  'npy_read.c',
  'optional_library.c',
  'output.c',
  'chunks.c',
  'reader.c',
  'save.c',
  'table.c',
  'table_cell.c',
  'table_layout.c',
  'target.c',
  'writer.c',
)

core_deps += dependency('zlib', version: '>=1.2.9')

# libzip and libcsv are opened at first use, so the build takes only their headers.
zip_dep = dependency('libzip', required: get_option('npz'))
core_deps += zip_dep.partial_dependency(compile_args: true, includes: true)
if zip_dep.found()
  layer_sources += files('archive.c', 'archive_cache.c', 'npz_read.c', 'npz_write.c')
else
  layer_sources += files('npz_absent.c')
endif

has_libcsv = cc.has_header_symbol('csv.h', 'CSV_EMPTY_IS_NULL')
layer_sources += files(has_libcsv ? 'csv_rows.c' : 'csv_absent.c')
if not has_libcsv
  warning('libcsv (csv.h) was not found, so this build cannot read CSV and TSV files')
endif
