# tally_add_benchmark(NAME name COMMAND program [argument...] BASELINE file
#                     [MAX_INCREASE percent] [OPTIONS option...])
#
# Adds a test that runs `tally bench` with the OPTIONS, and fails if a benchmark has grown by more
# than MAX_INCREASE (default 2%) since the baseline. The target NAME_baseline renews that file, and
# tally_baselines renews all.
function(tally_add_benchmark)
  cmake_parse_arguments(PARSE_ARGV 0 bench "" "NAME;BASELINE;MAX_INCREASE" "COMMAND;OPTIONS")
  if(NOT bench_NAME OR NOT bench_COMMAND OR NOT bench_BASELINE OR bench_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "tally_add_benchmark takes NAME, COMMAND, BASELINE, MAX_INCREASE and OPTIONS")
  endif()
  if(NOT DEFINED bench_MAX_INCREASE)
    set(bench_MAX_INCREASE 2%)
  endif()
  list(POP_FRONT bench_COMMAND program)
  if(TARGET "${program}")
    set(program "$<TARGET_FILE:${program}>")
  endif()
  get_filename_component(baseline "${bench_BASELINE}" ABSOLUTE)
  get_filename_component(folder "${baseline}" DIRECTORY)
  string(MAKE_C_IDENTIFIER "${bench_NAME}" name)

  add_test(NAME "${bench_NAME}" COMMAND sh -c [[
    tally=$0 baseline=$1 current=$2 limit=$3 target=$4
    shift 4
    test -e "$baseline" || ! echo "$baseline is missing: build the target $target" || exit
    "$tally" bench -q -o "$current" --iterations-from "$baseline" "$@" || exit
    exec "$tally" diff "$baseline" "$current" --max-increase "$limit"
    ]] "$<TARGET_FILE:tally::tally>" "${baseline}" "${CMAKE_CURRENT_BINARY_DIR}/${name}.tally"
    "${bench_MAX_INCREASE}" ${name}_baseline ${bench_OPTIONS} -- "${program}" ${bench_COMMAND})
  add_custom_target(${name}_baseline
    COMMAND "${CMAKE_COMMAND}" -E make_directory "${folder}"
    COMMAND tally::tally bench -o "${baseline}" ${bench_OPTIONS} -- "${program}" ${bench_COMMAND}
    USES_TERMINAL VERBATIM)
  if(NOT TARGET tally_baselines)
    add_custom_target(tally_baselines)
  endif()
  add_dependencies(tally_baselines ${name}_baseline)
endfunction()
