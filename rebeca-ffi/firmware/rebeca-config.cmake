# For find_package(rebeca), with this folder as rebeca_DIR.
include("${CMAKE_CURRENT_LIST_DIR}/rebeca.cmake")
