find_package(Threads REQUIRED)
find_package(hwy 1.0 QUIET)
if(NOT hwy_FOUND)
  message(NOTICE "On Debian and Ubuntu, this installs what Systole needs, its lifter too:\n"
                 "  ${PROJECT_SOURCE_DIR}/scripts/setup clang-19 llvm-19-dev")
endif()
find_package(hwy 1.0 REQUIRED)
find_package(fmt 9 REQUIRED)
find_package(nlohmann_json 3.10 REQUIRED)
find_package(CLI11 2 REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(SYSTOLE_PCRE2 REQUIRED IMPORTED_TARGET libpcre2-8)
pkg_check_modules(SYSTOLE_UTF8PROC REQUIRED IMPORTED_TARGET libutf8proc)
pkg_check_modules(SYSTOLE_MICROHTTPD REQUIRED IMPORTED_TARGET libmicrohttpd>=0.9.75)
pkg_check_modules(SYSTOLE_ZIP REQUIRED IMPORTED_TARGET libzip>=1.7)
pkg_check_modules(SYSTOLE_ISL REQUIRED IMPORTED_TARGET isl>=0.24)
pkg_check_modules(SYSTOLE_SLEEF REQUIRED IMPORTED_TARGET sleef>=3.5)
find_library(SYSTOLE_CSV_LIBRARY csv REQUIRED)
find_package(CURL 7.81 REQUIRED)
find_package(OpenSSL 3 REQUIRED COMPONENTS Crypto)
find_path(SYSTOLE_PROTOZERO_DIR protozero/pbf_writer.hpp REQUIRED)
find_path(SYSTOLE_XXHASH_DIR xxhash.h REQUIRED)
find_path(SYSTOLE_UTFCPP_DIR utf8.h PATH_SUFFIXES utf8cpp REQUIRED)

# Sets `variable` to the folder of a pinned wheel, unless the user has given one.
function(systole_fetch variable name)
  if(${variable})
    return()
  endif()
  execute_process(COMMAND "${PROJECT_SOURCE_DIR}/scripts/fetch" ${name}
                  OUTPUT_VARIABLE folder OUTPUT_STRIP_TRAILING_WHITESPACE RESULT_VARIABLE failed)
  if(failed)
    message(FATAL_ERROR "Could not fetch ${name}. To build offline, set ${variable} to its folder.")
  endif()
  set(${variable} "${folder}" PARENT_SCOPE)
endfunction()

systole_fetch(SYSTOLE_CPU_PLUGIN_DIR cpu-plugin) # xla_cpu_pjrt.so and pjrt_c_api.h
systole_fetch(SYSTOLE_FFI_HEADER_DIR ffi-header) # c_api.h
systole_fetch(SYSTOLE_DLPACK_HEADER_DIR dlpack-header) # dlpack.h
systole_fetch(SYSTOLE_OPENBLAS_DIR openblas) # libscipy_openblas.so, lapack*.h and LICENSE.txt

# It is loaded from beside our library when a program first needs it.
file(COPY "${SYSTOLE_OPENBLAS_DIR}/libscipy_openblas.so"
     DESTINATION "${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/systole")
configure_file("${SYSTOLE_OPENBLAS_DIR}/LICENSE.txt"
               "${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/systole/LICENSE.openblas" COPYONLY)

# Under plugins/, both in the cache that scripts/fetch fills and in an install.
set(SYSTOLE_CPU_PLUGIN_FOLDER cpu-0.0.1)
