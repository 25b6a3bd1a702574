# Lifted functions against their natively compiled selves, through the public library alone.
enable_language(C)

add_library(systole_lift_harness OBJECT columns.cpp compare.cpp)
target_include_directories(systole_lift_harness PUBLIC ..)
target_link_libraries(systole_lift_harness PUBLIC systole::systole GTest::gtest_main)
# The native functions keep their asserts, and round after every operation.
target_compile_options(systole_lift_harness PUBLIC -O0 -ffp-contract=off -UNDEBUG)
target_compile_definitions(systole_lift_harness PUBLIC
  SYSTOLE_GOLDENS="${CMAKE_CURRENT_SOURCE_DIR}/../data"
  SYSTOLE_PROGRAMS="${CMAKE_RUNTIME_OUTPUT_DIRECTORY}")
set_target_properties(systole_lift_harness PROPERTIES EXCLUDE_FROM_ALL ON) # REMOVE WHEN THE LIFTER RUNS

function(add_lift_tests target)
  add_executable(${target} ${ARGN})
  target_link_libraries(${target} PRIVATE systole_lift_harness)
  set_target_properties(${target} PROPERTIES EXCLUDE_FROM_ALL ON) # REMOVE WHEN THE LIFTER RUNS
  return() # REMOVE WHEN THE LIFTER RUNS
  gtest_discover_tests(${target} DISCOVERY_MODE PRE_TEST NO_PRETTY_VALUES
    PROPERTIES TIMEOUT 300 LABELS lift ENVIRONMENT "${plugin}")
endfunction()

# Compiles the sources into the target, with no header of Systole's in them, and lifts them too.
function(add_corpus target)
  cmake_parse_arguments(PARSE_ARGV 1 corpus "" "" "SOURCES;FUNCTIONS")
  target_sources(${target} PRIVATE ${corpus_SOURCES})
  set_source_files_properties(${corpus_SOURCES} PROPERTIES SKIP_PRECOMPILE_HEADERS ON)
  systole_lift(${target} SOURCES ${corpus_SOURCES} FUNCTIONS ${corpus_FUNCTIONS})
endfunction()

file(GLOB tests CONFIGURE_DEPENDS *_test.cpp)
list(FILTER tests EXCLUDE REGEX "/(eigen|boost)_test\\.cpp$")
add_lift_tests(systole_lift_tests ${tests} compare.hpp)
target_precompile_headers(systole_lift_tests PRIVATE
  "$<$<COMPILE_LANGUAGE:CXX>:${CMAKE_CURRENT_SOURCE_DIR}/../support/arrays.hpp>"
  "$<$<COMPILE_LANGUAGE:CXX>:${CMAKE_CURRENT_SOURCE_DIR}/compare.hpp>")
add_dependencies(systole_lift_tests systole_program)
