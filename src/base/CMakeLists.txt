find_package(fmt REQUIRED)
tally_layer(base fmt::fmt)
set_source_files_properties(installation.cpp PROPERTIES
  COMPILE_DEFINITIONS TALLY_VERSION="${PROJECT_VERSION}")
