# The program behind the bundle's `check`. It must outlive any fault of the library's, so it does not link it.
file(GLOB sources CONFIGURE_DEPENDS runner/*.cpp)
add_executable(systole_check EXCLUDE_FROM_ALL ${sources})
target_link_libraries(systole_check PRIVATE CLI11::CLI11 fmt::fmt nlohmann_json::nlohmann_json)
# It only waits for other processes.
target_compile_options(systole_check PRIVATE -O0)
systole_unite_by_folder(systole_check)
