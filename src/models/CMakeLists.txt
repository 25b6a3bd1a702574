# It uses the public API only, and is a library of its own so that libsystole does not load libcurl.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(systole_models STATIC ${sources})
target_include_directories(systole_models PUBLIC .. ../../include)
target_include_directories(systole_models SYSTEM PRIVATE "${SYSTOLE_UTFCPP_DIR}")
target_link_libraries(systole_models PUBLIC fmt::fmt nlohmann_json::nlohmann_json
  PRIVATE CURL::libcurl OpenSSL::Crypto PkgConfig::SYSTOLE_PCRE2)
systole_unite_by_folder(systole_models)
