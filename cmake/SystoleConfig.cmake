include("${CMAKE_CURRENT_LIST_DIR}/SystoleTargets.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/SystoleLift.cmake")
