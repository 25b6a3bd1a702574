# It uses the public API only, and is a library of its own so that libsystole does not load libcurl.
# The tests link its objects to libsystole's.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_library(systole_model_objects OBJECT ${sources})
target_include_directories(systole_model_objects PUBLIC .. ../../include)
target_include_directories(systole_model_objects SYSTEM PRIVATE "${SYSTOLE_UTFCPP_DIR}")
target_link_libraries(systole_model_objects PUBLIC fmt::fmt nlohmann_json::nlohmann_json
  PRIVATE CURL::libcurl OpenSSL::Crypto PkgConfig::SYSTOLE_PCRE2 PkgConfig::SYSTOLE_UTF8PROC)
systole_unite_by_folder(systole_model_objects)

add_library(systole_models SHARED)
add_library(systole::models ALIAS systole_models)
target_link_libraries(systole_models PUBLIC systole PRIVATE systole_model_objects)
target_link_options(systole_models PRIVATE "LINKER:--version-script=${PROJECT_SOURCE_DIR}/src/exports.map")
set_target_properties(systole_models PROPERTIES EXPORT_NAME models
  VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
