# The library loads this module only under a launcher, so it runs where there is no MPI.
add_library(systole_mpi MODULE link.cpp)
target_include_directories(systole_mpi PRIVATE .. ../../include)
target_link_libraries(systole_mpi PRIVATE MPI::MPI_CXX)
set_target_properties(systole_mpi PROPERTIES OUTPUT_NAME mpi PREFIX ""
  LIBRARY_OUTPUT_DIRECTORY "${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/systole")
add_dependencies(systole systole_mpi)
install(TARGETS systole_mpi DESTINATION "${CMAKE_INSTALL_LIBDIR}/systole")
