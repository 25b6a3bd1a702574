# The readers are compiled again, with coverage and sanitizers, and without the rest of the library.
set(readers ir/dtype ir/type pjrt/digest os/atomic_file io/csv_format io/csv_numbers io/csv_rows
            io/elements io/input_file io/npy_format io/npz_format io/safetensors_checksums
            io/safetensors_format io/stored_values io/text io/zip_reader io/zip_writer)
list(TRANSFORM readers REPLACE "(.+)" "${PROJECT_SOURCE_DIR}/src/\\1.cpp")
set(sanitizers -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all)

add_library(systole_fuzzed_readers OBJECT ${readers})
target_include_directories(systole_fuzzed_readers PUBLIC .. ../../src ../../include)
target_include_directories(systole_fuzzed_readers SYSTEM PUBLIC "${SYSTOLE_UTFCPP_DIR}" "${SYSTOLE_XXHASH_DIR}")
target_compile_options(systole_fuzzed_readers PUBLIC -O1 -g1 -D_GLIBCXX_ASSERTIONS ${sanitizers})
target_link_options(systole_fuzzed_readers PUBLIC ${sanitizers})
target_link_libraries(systole_fuzzed_readers PUBLIC fmt::fmt nlohmann_json::nlohmann_json
  PkgConfig::SYSTOLE_ZIP "${SYSTOLE_CSV_LIBRARY}")

add_custom_target(systole_fuzzers)
foreach(format csv npy npz safetensors)
  add_executable(fuzz_${format} ${format}.cpp)
  target_link_libraries(fuzz_${format} PRIVATE systole_fuzzed_readers)
  add_dependencies(systole_fuzzers fuzz_${format})
endforeach()
