include(GoogleTest)

add_library(not_a_plugin MODULE pjrt/not_a_plugin.cpp)
set_target_properties(not_a_plugin PROPERTIES LIBRARY_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")
add_subdirectory(strict)
add_subdirectory(gpu/emulator)

add_library(stand_in_plugin MODULE pjrt/stand_in_plugin.cpp pjrt/stand_in_pod.cpp)
target_include_directories(stand_in_plugin SYSTEM PRIVATE "${SYSTOLE_CPU_PLUGIN_DIR}")
target_compile_definitions(stand_in_plugin PRIVATE SYSTOLE_CPU_PLUGIN_DIR="${SYSTOLE_CPU_PLUGIN_DIR}")
target_link_libraries(stand_in_plugin PRIVATE ${CMAKE_DL_LIBS})
set_target_properties(stand_in_plugin PROPERTIES LIBRARY_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *_test.cpp differential/*.cpp)
list(FILTER sources EXCLUDE REGEX "/tests/lift/[^/]*$")
add_executable(systole_tests ${sources})
target_include_directories(systole_tests PRIVATE .)
target_link_libraries(systole_tests PRIVATE systole_objects systole_model_objects systole_lm_parts GTest::gtest_main)
# The tests' own code is not worth the optimiser's time.
target_compile_options(systole_tests PRIVATE -O0)
target_precompile_headers(systole_tests PRIVATE support/arrays.hpp)
systole_unite_by_folder(systole_tests)
target_compile_definitions(systole_tests PRIVATE
  SYSTOLE_GOLDENS="${CMAKE_CURRENT_SOURCE_DIR}/data"
  SYSTOLE_PROGRAMS="${CMAKE_RUNTIME_OUTPUT_DIRECTORY}"
  SYSTOLE_CPU_PLUGIN_DIR="${SYSTOLE_CPU_PLUGIN_DIR}"
  SYSTOLE_STAND_IN_PLUGIN="$<TARGET_FILE:stand_in_plugin>"
  SYSTOLE_STRICT_PLUGIN="$<TARGET_FILE:strict_plugin>"
  SYSTOLE_NOT_A_PLUGIN="$<TARGET_FILE:not_a_plugin>")
if(CMAKE_CXX_FLAGS_DEBUG MATCHES "sanitize=address")
  target_compile_definitions(systole_tests PRIVATE SYSTOLE_SANITIZED)
endif()
add_executable(systole_group_member processes/member.cpp)
target_link_libraries(systole_group_member PRIVATE systole::systole)
target_compile_options(systole_group_member PRIVATE -O0)
add_executable(systole_tokenize models/tokenize.cpp)
target_link_libraries(systole_tokenize PRIVATE systole::models)
target_compile_options(systole_tokenize PRIVATE -O0)
if(TARGET systole_mpi AND MPIEXEC_EXECUTABLE)
  target_compile_definitions(systole_tests PRIVATE SYSTOLE_MPIEXEC="${MPIEXEC_EXECUTABLE}")
endif()
add_dependencies(systole_tests systole_group_member not_a_plugin stand_in_plugin strict_plugin emulated_gpu systole_program systole_lm)

# These spend nearly all their time in XLA's compiler, on many programs or large ones. They check our
# rules and not its code, so it is told to hurry.
set(bulk "*/Functions.Have*:*/Functions.Give*")
string(JOIN ".*:" large LmInParallel Nist ImplicitDerivatives GeneralPasses Distributions
  GammaDerivative Lbfgs Minimisers LevenbergMarquardt Recording Report Lstm Kernels Members/* Svd Factorisations
  Solve Statistics RandomNests Bits/PairedF64 LmPretrained AttentionCache Lm.AGruAndATransformerLearnTheText)
set(hurry "--xla_backend_optimization_level=0 --xla_cpu_use_fusion_emitters=false --xla_cpu_parallel_codegen_split_count=1")
# These need the vendors' compilers: scripts/check-accelerators runs them.
set(vendors "Accelerators.*:*ForTheTarget*")
set(plugin "SYSTOLE_CPU_PLUGIN=${SYSTOLE_CPU_PLUGIN_DIR}/xla_cpu_pjrt.so")
gtest_discover_tests(systole_tests DISCOVERY_MODE PRE_TEST NO_PRETTY_VALUES TEST_FILTER "-${bulk}:${large}:${vendors}:BrokenGpu.*:Shard*:Strict*"
  PROPERTIES TIMEOUT 300 ENVIRONMENT "${plugin}")
gtest_discover_tests(systole_tests DISCOVERY_MODE PRE_TEST NO_PRETTY_VALUES TEST_FILTER "Shard*"
  PROPERTIES TIMEOUT 300 ENVIRONMENT "${plugin}" ENVIRONMENT_MODIFICATION "SYSTOLE_CPU_DEVICES=set:8")
gtest_discover_tests(systole_tests DISCOVERY_MODE PRE_TEST NO_PRETTY_VALUES TEST_FILTER "Strict*"
  PROPERTIES TIMEOUT 300 ENVIRONMENT "${plugin}"
  ENVIRONMENT_MODIFICATION "SYSTOLE_PLATFORM=set:${CMAKE_CURRENT_BINARY_DIR}/strict_plugin.so")
gtest_discover_tests(systole_tests DISCOVERY_MODE PRE_TEST NO_PRETTY_VALUES TEST_FILTER "${bulk}:${large}"
  PROPERTIES TIMEOUT 300 LABELS bulk ENVIRONMENT "${plugin}" ENVIRONMENT_MODIFICATION "XLA_FLAGS=set:${hurry}")
set(emulator "SYSTOLE_CUDA_PLUGIN=${CMAKE_CURRENT_BINARY_DIR}/emulated_gpu.so")
gtest_discover_tests(systole_tests DISCOVERY_MODE PRE_TEST NO_PRETTY_VALUES TEST_FILTER "Gpu.*:Gpu/*"
  TEST_PREFIX Emulated. PROPERTIES TIMEOUT 300 LABELS emulated
  ENVIRONMENT "${emulator}" ENVIRONMENT_MODIFICATION "SYSTOLE_PLATFORM=set:cuda")
add_test(NAME Emulated.BrokenGpu COMMAND systole_tests --gtest_filter=BrokenGpu.*)
set_tests_properties(Emulated.BrokenGpu PROPERTIES TIMEOUT 300 LABELS emulated
  ENVIRONMENT "${emulator};SYSTOLE_PLATFORM=cuda;EMULATED_GPU_FAULT=1")

if(TARGET systole_lifter)
  add_subdirectory(lift)
endif()

# The notebook compiles its cells with no sanitizer.
if(NOT CMAKE_CXX_FLAGS_DEBUG MATCHES "sanitize")
  foreach(test notebook/test_parts notebook/test_session docs/test_code docs/test_errors)
    add_test(NAME Python.${test} COMMAND Python3::Interpreter -B -m unittest "${test}.py"
             WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}")
    set_tests_properties(Python.${test} PROPERTIES TIMEOUT 600 COST 100 ENVIRONMENT
      "${plugin};PYTHONPATH=${PROJECT_SOURCE_DIR}/notebooks;SYSTOLE_PREFIX=${PROJECT_BINARY_DIR};CXX=${CMAKE_CXX_COMPILER}")
  endforeach()
endif()

add_test(NAME Install.WorksWithoutTheCheckout
         COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/install/check" "${PROJECT_BINARY_DIR}")
set_tests_properties(Install.WorksWithoutTheCheckout PROPERTIES TIMEOUT 300 ENVIRONMENT
  "CXX=${CMAKE_CXX_COMPILER};CXXFLAGS=${CMAKE_CXX_FLAGS} ${CMAKE_CXX_FLAGS_DEBUG}")
