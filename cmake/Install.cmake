include(CMakePackageConfigHelpers)

file(RELATIVE_PATH bin_to_lib "${CMAKE_INSTALL_FULL_BINDIR}" "${CMAKE_INSTALL_FULL_LIBDIR}")
file(RELATIVE_PATH libexec_to_lib "${CMAKE_INSTALL_PREFIX}/libexec/systole" "${CMAKE_INSTALL_FULL_LIBDIR}")

# The tarball has the libraries that ours needs in a folder of ours.
set_target_properties(systole PROPERTIES INSTALL_RPATH "$ORIGIN/systole")
set_target_properties(systole_models PROPERTIES INSTALL_RPATH "$ORIGIN;$ORIGIN/systole")
install(TARGETS systole systole_models EXPORT SystoleTargets)
if(TARGET systole_program)
  set_target_properties(systole_program systole_lm PROPERTIES
    INSTALL_RPATH "$ORIGIN/${bin_to_lib};$ORIGIN/${bin_to_lib}/systole")
  install(TARGETS systole_program systole_lm)
  set(notebooks "${CMAKE_INSTALL_DATADIR}/systole/notebooks")
  install(DIRECTORY notebooks/ DESTINATION "${notebooks}"
          REGEX "/(__pycache__|\\.ipynb_checkpoints|chart\\.hpp|shakespeare\\.txt)$" EXCLUDE)
  install(FILES apps/support/chart.hpp DESTINATION "${notebooks}/systole_cells")
endif()
if(has_lifter)
  set_target_properties(systole_lifter PROPERTIES INSTALL_RPATH "$ORIGIN/${libexec_to_lib}/systole")
  install(TARGETS systole_lifter EXPORT SystoleTargets DESTINATION libexec/systole)
endif()
install(DIRECTORY include/systole TYPE INCLUDE)
install(FILES include/systole.h TYPE INCLUDE)
install(PROGRAMS scripts/fetch DESTINATION libexec/systole)
install(FILES scripts/wheels.txt DESTINATION libexec/systole)
install(FILES LICENSE README.md DESTINATION "${CMAKE_INSTALL_DATADIR}/doc/systole")
install(DIRECTORY docs DESTINATION "${CMAKE_INSTALL_DATADIR}/doc/systole")

install(FILES "${SYSTOLE_OPENBLAS_DIR}/libscipy_openblas.so" DESTINATION "${CMAKE_INSTALL_LIBDIR}/systole")
install(FILES "${SYSTOLE_OPENBLAS_DIR}/LICENSE.txt" DESTINATION "${CMAKE_INSTALL_DATADIR}/doc/systole"
        RENAME LICENSE.openblas)

# The plugin is Google's. It is a component of its own so that packages can leave it out.
install(FILES "${SYSTOLE_CPU_PLUGIN_DIR}/xla_cpu_pjrt.so" COMPONENT cpu-plugin
        DESTINATION "${CMAKE_INSTALL_LIBDIR}/systole/plugins/${SYSTOLE_CPU_PLUGIN_FOLDER}")

set(package_dir "${CMAKE_INSTALL_LIBDIR}/cmake/Systole")
install(EXPORT SystoleTargets NAMESPACE systole:: DESTINATION "${package_dir}")
install(FILES cmake/SystoleConfig.cmake cmake/SystoleLift.cmake DESTINATION "${package_dir}")
write_basic_package_version_file(SystoleConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES "${PROJECT_BINARY_DIR}/SystoleConfigVersion.cmake" DESTINATION "${package_dir}")

file(RELATIVE_PATH lib_to_include "${CMAKE_INSTALL_FULL_LIBDIR}" "${CMAKE_INSTALL_FULL_INCLUDEDIR}")
configure_file(cmake/systole.pc.in systole.pc @ONLY)
configure_file(cmake/systole-models.pc.in systole-models.pc @ONLY)
install(FILES "${PROJECT_BINARY_DIR}/systole.pc" "${PROJECT_BINARY_DIR}/systole-models.pc"
        DESTINATION "${CMAKE_INSTALL_LIBDIR}/pkgconfig")
