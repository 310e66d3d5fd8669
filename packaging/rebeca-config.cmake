# find_package(rebeca) gives rebeca::rebeca, which is the shared library, and rebeca::static.
if(TARGET rebeca::rebeca)
    return()
endif()

# On many systems /lib is a link into /usr.
get_filename_component(_rebeca_prefix "${CMAKE_CURRENT_LIST_DIR}" REALPATH)
get_filename_component(_rebeca_prefix "${_rebeca_prefix}/../../.." ABSOLUTE)

add_library(rebeca::rebeca SHARED IMPORTED)
set_target_properties(rebeca::rebeca PROPERTIES
    IMPORTED_LOCATION "${_rebeca_prefix}/lib/librebeca.so.0"
    IMPORTED_SONAME librebeca.so.0
    INTERFACE_INCLUDE_DIRECTORIES "${_rebeca_prefix}/include")

add_library(rebeca::static STATIC IMPORTED)
set_target_properties(rebeca::static PROPERTIES
    IMPORTED_LOCATION "${_rebeca_prefix}/lib/librebeca.a"
    INTERFACE_INCLUDE_DIRECTORIES "${_rebeca_prefix}/include"
    INTERFACE_LINK_LIBRARIES "util;rt;pthread;m;dl")

unset(_rebeca_prefix)
