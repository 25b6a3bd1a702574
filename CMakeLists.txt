cmake_minimum_required(VERSION 3.22)
project(Systole VERSION 0.1.0 LANGUAGES CXX
        DESCRIPTION "Ordinary C++ on TPUs, GPUs and CPUs")

option(SYSTOLE_BUILD_PROGRAMS "Build systole, systole-lm and the Node.js binding" ${PROJECT_IS_TOP_LEVEL})
option(SYSTOLE_UNITY_BUILD "Compile each folder as one file: faster from nothing, slower after an edit" ON)
option(SYSTOLE_WARNINGS_AS_ERRORS "Fail on any compiler warning" OFF)

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)

# Designated initialisers leave fields out on purpose.
add_compile_options(-Wall -Wextra -Wshadow -Wno-missing-field-initializers)
if(SYSTOLE_WARNINGS_AS_ERRORS)
  add_compile_options(-Werror)
endif()

# The build tree is laid out like an install, so programs find their files in the same way.
include(GNUInstallDirs)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib")
configure_file(scripts/fetch "${PROJECT_BINARY_DIR}/libexec/systole/fetch" COPYONLY)
configure_file(scripts/wheels.txt "${PROJECT_BINARY_DIR}/libexec/systole/wheels.txt" COPYONLY)

include(cmake/Dependencies.cmake)
include(cmake/LLVM.cmake)
include(cmake/TestDependencies.cmake)
include(cmake/SystoleLift.cmake)
include(cmake/Unity.cmake)
add_subdirectory(src)
add_custom_target(systole_installed)
add_dependencies(systole_installed systole systole_models)
if(SYSTOLE_BUILD_PROGRAMS OR has_tests)
  add_subdirectory(apps)
  add_dependencies(systole_installed systole_program systole_lm)
endif()
if(has_lifter)
  add_subdirectory(src/lift/clang)
  add_dependencies(systole_installed systole_lifter)
endif()
include(cmake/Install.cmake)
if(PROJECT_IS_TOP_LEVEL)
  include(cmake/Package.cmake)
endif()

if(has_tests)
  enable_testing()
endif()

# Node.js cannot load a library that needs a sanitizer's runtime.
if(TARGET systole_program AND NOT "${CMAKE_CXX_FLAGS} ${CMAKE_CXX_FLAGS_DEBUG}" MATCHES "-fsanitize")
  add_subdirectory(bindings/node)
endif()

if(has_tests)
  add_subdirectory(tests)
  add_subdirectory(bench)
  add_subdirectory(bundle)
  add_subdirectory(conformance)
  # The examples spend their time in the library.
  add_compile_options(-O0)
  add_subdirectory(examples)
endif()
