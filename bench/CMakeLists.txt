add_executable(systole_bench_while while_gradient.cpp)
target_link_libraries(systole_bench_while PRIVATE systole::systole)
target_compile_options(systole_bench_while PRIVATE -O0)

if(TARGET systole_lifter)
  file(GLOB sources CONFIGURE_DEPENDS with_systole/*.cpp)
  # All of systole_models would bring libcurl, whose loading would count towards `first_step`.
  set(models assemble.cpp config.cpp generator.cpp sampler.cpp transformer.cpp)
  list(TRANSFORM models PREPEND ../src/models/)
  add_executable(systole_bench ${sources} ${models})
  systole_unite_by_folder(systole_bench)
  target_include_directories(systole_bench PRIVATE . ../apps ../examples ../src)
  target_link_libraries(systole_bench PRIVATE fmt::fmt nlohmann_json::nlohmann_json systole::systole)
  set_source_files_properties(lifted_functions.cpp PROPERTIES
    COMPILE_OPTIONS "-O2;$<$<CXX_COMPILER_ID:GNU>:-fno-semantic-interposition>")
  systole_lift(systole_bench SOURCES lifted_functions.cpp ../examples/bouncing_ball/ball.cpp
    FUNCTIONS kepler range mandelbrot simulate)

  add_executable(systole_bench_loops loops.cpp)
  target_link_libraries(systole_bench_loops PRIVATE fmt::fmt systole::systole)
  set_source_files_properties(loops.cpp PROPERTIES COMPILE_OPTIONS -O0)
  target_include_directories(systole_bench_loops PRIVATE ../examples)
  set_source_files_properties(plain_loops.cpp ../examples/char_lstm/lstm.cpp PROPERTIES
    COMPILE_OPTIONS "-O3;-march=native;-ffp-contract=fast")
  systole_lift(systole_bench_loops SOURCES plain_loops.cpp ../examples/char_lstm/lstm.cpp
    FUNCTIONS multiply_doubles multiply_floats perceptron_loss conduct_heat accelerate
              char_lstm::Model::loss)
endif()
