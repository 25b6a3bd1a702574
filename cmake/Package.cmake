# `cpack` makes a .deb and a tarball. Neither holds XLA's plugin, which is not ours to pass on.

# The tarball also serves people who cannot install these, so it has them, with their licences.
foreach(name fmt hwy hwy_contrib sleef zip csv isl utf8proc microhttpd)
  find_library(SYSTOLE_BUNDLED_${name} "lib${name}.so")
  string(REPLACE "_contrib" "" package "lib${name}-dev")
  if(SYSTOLE_BUNDLED_${name} AND EXISTS "/usr/share/doc/${package}/copyright")
    file(GLOB versions "${SYSTOLE_BUNDLED_${name}}.*")
    install(FILES ${versions} DESTINATION "${CMAKE_INSTALL_LIBDIR}/systole" COMPONENT bundled EXCLUDE_FROM_ALL)
    file(REAL_PATH "/usr/share/doc/${package}/copyright" licence)
    install(FILES "${licence}" DESTINATION "${CMAKE_INSTALL_DATADIR}/doc/systole"
            RENAME "LICENSE.${package}" COMPONENT bundled EXCLUDE_FROM_ALL)
  endif()
endforeach()

set(CPACK_GENERATOR TGZ)
find_program(SYSTOLE_SHLIBDEPS dpkg-shlibdeps)
if(SYSTOLE_SHLIBDEPS)
  list(APPEND CPACK_GENERATOR DEB)
endif()
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_PACKAGE_NAME systole)
set(CPACK_PACKAGE_CONTACT "The Systole developers")
set(CPACK_PACKAGE_DESCRIPTION
    "Arrays, jit, grad and vmap for C++, and a lifter for plain C and C++ functions.
Before the first program, run `systole plugins install`.")
set(CPACK_PACKAGE_FILE_NAME "systole-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR}")
set(CPACK_STRIP_FILES ON)
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS
    OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
set(CPACK_MONOLITHIC_INSTALL ON)
set(CPACK_INSTALL_CMAKE_PROJECTS "${PROJECT_BINARY_DIR};Systole;Unspecified;/")
set(CPACK_PROJECT_CONFIG_FILE "${PROJECT_BINARY_DIR}/PackageByGenerator.cmake")
file(CONFIGURE OUTPUT "${CPACK_PROJECT_CONFIG_FILE}" @ONLY CONTENT [[
if(CPACK_GENERATOR STREQUAL "TGZ")
  list(APPEND CPACK_INSTALL_CMAKE_PROJECTS "@PROJECT_BINARY_DIR@" Systole bundled /)
endif()
]])

set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION libdevel)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# Plugins come with pip.
set(CPACK_DEBIAN_PACKAGE_DEPENDS "python3-pip, unzip")
if(has_lifter)
  string(APPEND CPACK_DEBIAN_PACKAGE_DEPENDS ", clang-19")
endif()
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "g++, cmake, pkgconf")
include(CPack)
