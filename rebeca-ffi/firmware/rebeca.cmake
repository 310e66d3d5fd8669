# include(THIS_FILE), then target_link_libraries(your_firmware PRIVATE rebeca::rebeca).
if(NOT TARGET rebeca::rebeca)
    add_library(rebeca::rebeca STATIC IMPORTED GLOBAL)
    set_target_properties(rebeca::rebeca PROPERTIES
        IMPORTED_LOCATION "${CMAKE_CURRENT_LIST_DIR}/librebeca.a"
        INTERFACE_INCLUDE_DIRECTORIES "${CMAKE_CURRENT_LIST_DIR}"
        INTERFACE_LINK_LIBRARIES gcc)
endif()
