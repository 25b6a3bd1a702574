# Sets `has_lifter`. AUTO looks again each time, so a build notices an LLVM that was installed later.
set(SYSTOLE_BUILD_LIFTER AUTO CACHE STRING "Build `systole lift`, which needs LLVM 19: ON, OFF or AUTO")
set_property(CACHE SYSTOLE_BUILD_LIFTER PROPERTY STRINGS ON OFF AUTO)
set(has_lifter OFF)
if(NOT SYSTOLE_BUILD_LIFTER)
  return()
endif()

# LLVM's own package would need the C language.
find_program(SYSTOLE_LLVM_CONFIG NAMES llvm-config-19 llvm-config)
if(SYSTOLE_LLVM_CONFIG)
  foreach(fact version includedir libdir bindir)
    execute_process(COMMAND "${SYSTOLE_LLVM_CONFIG}" --${fact}
                    OUTPUT_VARIABLE llvm_${fact} OUTPUT_STRIP_TRAILING_WHITESPACE)
  endforeach()
endif()
if(llvm_version MATCHES "^19\\.")
  find_path(SYSTOLE_LLVM_HEADER_DIR llvm/IR/Module.h PATHS "${llvm_includedir}" NO_DEFAULT_PATH)
  find_library(SYSTOLE_LLVM_LIBRARY NAMES LLVM-19 LLVM PATHS "${llvm_libdir}" NO_DEFAULT_PATH)
  find_program(SYSTOLE_CLANG clang-19 HINTS "${llvm_bindir}")
else()
  unset(SYSTOLE_LLVM_CONFIG CACHE)
endif()

if(SYSTOLE_LLVM_HEADER_DIR AND SYSTOLE_LLVM_LIBRARY AND SYSTOLE_CLANG)
  set(has_lifter ON)
elseif(SYSTOLE_BUILD_LIFTER STREQUAL "AUTO")
  message(STATUS "Building without `systole lift`, which needs llvm-19-dev and clang-19")
else()
  message(FATAL_ERROR "The lifter needs LLVM 19 and Clang 19. Install llvm-19-dev and clang-19, or "
                      "set SYSTOLE_LLVM_CONFIG to the path of their llvm-config.")
endif()
