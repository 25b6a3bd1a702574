# The programs use the public API only.
add_library(systole_app_support OBJECT support/command_line.cpp)
target_include_directories(systole_app_support PUBLIC .)
target_compile_definitions(systole_app_support PRIVATE SYSTOLE_VERSION="${PROJECT_VERSION}")
target_link_libraries(systole_app_support PUBLIC systole::systole CLI11::CLI11 fmt::fmt)

add_library(systole_app_fetch STATIC support/fetch.cpp)
target_include_directories(systole_app_fetch PUBLIC . ../include)
target_link_libraries(systole_app_fetch PUBLIC fmt::fmt)

file(GLOB program_sources CONFIGURE_DEPENDS systole/*.cpp)
add_executable(systole_program ${program_sources})
target_link_libraries(systole_program PRIVATE systole_app_support systole_app_fetch nlohmann_json::nlohmann_json)
systole_unite_by_folder(systole_program)
set_target_properties(systole_program PROPERTIES OUTPUT_NAME systole)

file(GLOB_RECURSE lm_sources CONFIGURE_DEPENDS lm/*.cpp)
list(FILTER lm_sources EXCLUDE REGEX "/main\\.cpp$")
add_library(systole_lm_parts STATIC ${lm_sources})
target_include_directories(systole_lm_parts PUBLIC . ../include ../src)
target_include_directories(systole_lm_parts SYSTEM PRIVATE "${SYSTOLE_UTFCPP_DIR}")
target_link_libraries(systole_lm_parts PUBLIC fmt::fmt nlohmann_json::nlohmann_json
  PRIVATE systole_app_fetch OpenSSL::Crypto PkgConfig::SYSTOLE_MICROHTTPD)
target_precompile_headers(systole_lm_parts PRIVATE <fmt/format.h> <systole/systole.hpp>)
systole_unite_by_folder(systole_lm_parts)

add_executable(systole_lm lm/main.cpp)
target_link_libraries(systole_lm PRIVATE systole_app_support systole_lm_parts systole::models)
set_target_properties(systole_lm PROPERTIES OUTPUT_NAME systole-lm)

# These only read a command line and call the library, which is not worth the optimiser's time.
foreach(target systole_app_support systole_program systole_lm)
  target_compile_options(${target} PRIVATE -O0)
endforeach()
