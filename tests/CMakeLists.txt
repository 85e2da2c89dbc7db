find_package(GTest REQUIRED)
find_library(RAPIDCHECK rapidcheck REQUIRED)
find_program(TALLY_PYTHON python3 HINTS /usr/bin REQUIRED)

# unit/LAYER/*.cpp becomes one GoogleTest program, linked with that layer.
file(GLOB unit_folders CONFIGURE_DEPENDS LIST_DIRECTORIES true unit/*)
foreach(folder IN LISTS unit_folders)
  cmake_path(GET folder FILENAME layer)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  add_executable(${layer}_test ${sources})
  target_include_directories(${layer}_test PRIVATE .)
  target_compile_definitions(${layer}_test PRIVATE TALLY_TESTS_DIR="${CMAKE_CURRENT_SOURCE_DIR}")
  target_compile_options(${layer}_test PRIVATE -O0)
  target_link_libraries(${layer}_test PRIVATE tally_${layer} GTest::gtest_main ${RAPIDCHECK})
  tally_unite_by_folder(${layer}_test)
  add_test(NAME unit/${layer} COMMAND ${layer}_test)
  set_tests_properties(unit/${layer} PROPERTIES
    ENVIRONMENT "RC_PARAMS=seed=1;TALLY_CACHE_MB=0"
    FAIL_REGULAR_EXPRESSION "\\[  SKIPPED \\]|DISABLED TEST")
endforeach()

# ctest hides what a passing test prints, so e2e/skips.py lists skipped tests in a file.
set(skipped ${PROJECT_BINARY_DIR}/skipped-tests.txt)
file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/CTestCustom.cmake CONTENT [[
set(CTEST_CUSTOM_PRE_TEST "truncate --size=0 \"@skipped@\"")
set(CTEST_CUSTOM_POST_TEST "sort \"@skipped@\"")
]] @ONLY)

# e2e/test_*.py run the built commands as a user would.
file(GLOB scripts CONFIGURE_DEPENDS e2e/test_*.py)
foreach(script IN LISTS scripts)
  cmake_path(GET script STEM name)
  add_test(NAME e2e/${name} COMMAND ${TALLY_PYTHON} -B -m pytest -q -p no:cacheprovider ${script})
  set_tests_properties(e2e/${name} PROPERTIES
    ENVIRONMENT "TALLY_PREFIX=${PROJECT_BINARY_DIR};TALLY_SKIPPED=${skipped}")
endforeach()

# web/test opens the HTML report in Chromium and Firefox.
add_test(NAME web COMMAND npm --prefix ${PROJECT_SOURCE_DIR}/web test)
set_tests_properties(web PROPERTIES
  ENVIRONMENT "TALLY_PREFIX=${PROJECT_BINARY_DIR};TALLY_CACHE_MB=0"
  FAIL_REGULAR_EXPRESSION " skipped [1-9]")

# The slowest start first, so that no core waits at the end for one of them.
set_tests_properties(web e2e/test_install e2e/test_pgo e2e/test_count_transparency
  e2e/test_line_counts e2e/test_sample PROPERTIES COST 100)

add_executable(symbolize drivers/symbolize.cpp)
target_link_libraries(symbolize PRIVATE tally_symbols)
add_executable(numbers drivers/numbers.cpp)
target_link_libraries(numbers PRIVATE tally_profile)
