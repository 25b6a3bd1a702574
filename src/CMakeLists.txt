# Tests link these objects, to reach what the shared library hides.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
file(GLOB_RECURSE optional CONFIGURE_DEPENDS lift/clang/*.cpp models/*.cpp mpi/*.cpp)
list(REMOVE_ITEM sources ${optional})
add_library(systole_objects OBJECT ${sources})
target_include_directories(systole_objects PUBLIC . ../include)
target_include_directories(systole_objects SYSTEM PUBLIC
  "${SYSTOLE_CPU_PLUGIN_DIR}" "${SYSTOLE_FFI_HEADER_DIR}" "${SYSTOLE_PROTOZERO_DIR}"
  "${SYSTOLE_UTFCPP_DIR}" "${SYSTOLE_XXHASH_DIR}" "${SYSTOLE_DLPACK_HEADER_DIR}")
target_compile_definitions(systole_objects PUBLIC
  SYSTOLE_CPU_PLUGIN_FOLDER="${SYSTOLE_CPU_PLUGIN_FOLDER}")
target_compile_options(systole_objects PRIVATE $<$<CXX_COMPILER_ID:GNU>:-fno-semantic-interposition>)
target_precompile_headers(systole_objects PRIVATE
  <array> <cmath> <filesystem> <map> <mutex> <tuple> primitives/primitive.hpp)
# Without the optimiser the kernels are far too slow, so a build that lacks it has it for them.
file(GLOB kernels CONFIGURE_DEPENDS cpu/kernels/*.cpp)
set_source_files_properties(${kernels} PROPERTIES
  COMPILE_OPTIONS "$<$<OR:$<CONFIG:Debug>,$<CONFIG:>>:-O2>" SKIP_PRECOMPILE_HEADERS ON)
set_property(SOURCE cpu/kernels/outer_update.cpp cpu/kernels/reduce_rows.cpp
  APPEND PROPERTY COMPILE_OPTIONS -ffp-contract=off)
set_property(SOURCE cpu/kernels/lapack.cpp APPEND PROPERTY COMPILE_OPTIONS "-isystem${SYSTOLE_OPENBLAS_DIR}")
set_source_files_properties(capi/devices.cpp PROPERTIES
  COMPILE_DEFINITIONS SYSTOLE_VERSION="${PROJECT_VERSION}" SKIP_PRECOMPILE_HEADERS ON)
systole_unite_by_folder(systole_objects)
# Highway includes a kernel's file again for each instruction set.
set_source_files_properties(${kernels} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
target_link_libraries(systole_objects PUBLIC
  fmt::fmt hwy::hwy hwy::hwy_contrib PkgConfig::SYSTOLE_SLEEF
  nlohmann_json::nlohmann_json PkgConfig::SYSTOLE_ZIP "${SYSTOLE_CSV_LIBRARY}"
  PkgConfig::SYSTOLE_ISL Threads::Threads ${CMAKE_DL_LIBS})

add_library(systole SHARED)
add_library(systole::systole ALIAS systole)
target_link_libraries(systole PRIVATE systole_objects)
target_compile_features(systole PUBLIC cxx_std_20)
target_include_directories(systole PUBLIC
  "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>" "$<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>")
# XLA keeps pointers to the kernels, so the library is never unloaded.
target_link_options(systole PRIVATE
  "LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map" "LINKER:-z,nodelete")
set_target_properties(systole PROPERTIES
  VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR}
  LINK_DEPENDS "${CMAKE_CURRENT_SOURCE_DIR}/exports.map")

add_subdirectory(models)

set(MPI_CXX_SKIP_MPICXX ON)
find_package(MPI 3 QUIET COMPONENTS CXX)
if(MPI_FOUND)
  add_subdirectory(mpi)
endif()

option(SYSTOLE_BUILD_FUZZERS "Build the file readers' fuzzers, which need Clang" OFF)
if(SYSTOLE_BUILD_FUZZERS)
  add_subdirectory(../tests/fuzz fuzz)
endif()
