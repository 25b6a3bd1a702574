file(GLOB plugin_sources CONFIGURE_DEPENDS plugin/*.cpp)
add_library(strict_plugin MODULE ${plugin_sources} ../../src/cpu/plugin/redirect.cpp)
target_include_directories(strict_plugin PRIVATE ../../src)
target_include_directories(strict_plugin SYSTEM PRIVATE
  "${SYSTOLE_CPU_PLUGIN_DIR}" "${SYSTOLE_PROTOZERO_DIR}")
target_compile_definitions(strict_plugin PRIVATE
  STRICT_WRAPPED_PLUGIN="${SYSTOLE_CPU_PLUGIN_DIR}/xla_cpu_pjrt.so")
target_compile_options(strict_plugin PRIVATE -O0)
target_link_libraries(strict_plugin PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
set_target_properties(strict_plugin PROPERTIES PREFIX "" CXX_VISIBILITY_PRESET hidden
  LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests")
