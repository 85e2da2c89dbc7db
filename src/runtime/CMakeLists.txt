# Each folder builds libraries that run inside users' programs.
file(GLOB runtimes CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(runtime IN LISTS runtimes)
  cmake_path(GET runtime PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()
