add_executable(systole_bench_lstm lstm_systole.cpp)
target_include_directories(systole_bench_lstm PRIVATE ../apps)
target_link_libraries(systole_bench_lstm PRIVATE systole::systole fmt::fmt)

add_executable(systole_bench_while while_gradient.cpp)
target_link_libraries(systole_bench_while PRIVATE systole::systole)

if(TARGET systole_lifter)
  add_executable(systole_bench_lifted lifted_systole.cpp)
  target_link_libraries(systole_bench_lifted PRIVATE systole::systole)
  systole_lift(systole_bench_lifted SOURCES lifted_functions.cpp FUNCTIONS kepler range mandelbrot)
  set_source_files_properties(lifted_functions.cpp PROPERTIES
    COMPILE_OPTIONS "-O2;$<$<CXX_COMPILER_ID:GNU>:-fno-semantic-interposition>")
endif()
