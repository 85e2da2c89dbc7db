# What find_package(tally) reads.
get_filename_component(tally_PREFIX "${CMAKE_CURRENT_LIST_DIR}/../../.." REALPATH)
file(GLOB tally_target_files "${CMAKE_CURRENT_LIST_DIR}/*-targets.cmake")
foreach(tally_target_file IN LISTS tally_target_files)
  include("${tally_target_file}")
endforeach()
