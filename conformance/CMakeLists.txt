file(GLOB sources CONFIGURE_DEPENDS runner/*.cpp)
add_executable(systole_conformance EXCLUDE_FROM_ALL ${sources})
target_link_libraries(systole_conformance PRIVATE systole::systole nlohmann_json::nlohmann_json)
# It only calls the library, and is not worth the optimiser's time.
target_compile_options(systole_conformance PRIVATE -O0)
systole_unite_by_folder(systole_conformance)
