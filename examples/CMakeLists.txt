cmake_minimum_required(VERSION 3.22)
project(SystoleExamples LANGUAGES CXX)

if(NOT TARGET systole::systole)
  find_package(Systole REQUIRED)
endif()

foreach(example fit curve_fit)
  add_executable(${example} ${example}.cpp)
  target_link_libraries(${example} PRIVATE systole::systole)
endforeach()

add_executable(chat chat.cpp)
target_link_libraries(chat PRIVATE systole::models)

add_executable(vgg19 vgg19/main.cpp)
target_link_libraries(vgg19 PRIVATE systole::systole)

# The rest lift plain C++, which Systole can be built without.
if(NOT TARGET systole::lifter)
  return()
endif()
enable_testing()

# Each of these checks its own result, so running it is a test.
function(add_example_test example)
  add_test(NAME Example.${example} COMMAND ${example} ${ARGN})
  set_tests_properties(Example.${example} PROPERTIES TIMEOUT 300)
  if(SYSTOLE_CPU_PLUGIN_DIR)
    set_tests_properties(Example.${example} PROPERTIES
      ENVIRONMENT "SYSTOLE_CPU_PLUGIN=${SYSTOLE_CPU_PLUGIN_DIR}/xla_cpu_pjrt.so")
  endif()
endfunction()

add_executable(bouncing_ball bouncing_ball/main.cpp)
target_link_libraries(bouncing_ball PRIVATE systole::systole)
systole_lift(bouncing_ball SOURCES bouncing_ball/ball.cpp FUNCTIONS simulate)
add_example_test(bouncing_ball bouncing_ball.svg)

add_executable(char_lstm char_lstm/main.cpp)
target_link_libraries(char_lstm PRIVATE systole::systole)
systole_lift(char_lstm SOURCES char_lstm/lstm.cpp FUNCTIONS char_lstm::Model::loss)
# A small model learns a little from any English text.
add_example_test(char_lstm /usr/share/common-licenses/GPL-3 200 48)

find_package(Boost 1.74 CONFIG)
if(Boost_FOUND)
  add_executable(basins basins/main.cpp)
  target_link_libraries(basins PRIVATE systole::systole Boost::headers)
  systole_lift(basins SOURCES basins/landscape.cpp FUNCTIONS landscape)
  add_example_test(basins basins.svg)
endif()
