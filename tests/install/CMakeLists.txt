cmake_minimum_required(VERSION 3.16)
project(hello C)

find_package(rebeca ${WANTED} REQUIRED)
# As a project does whose parts each ask for it.
find_package(rebeca REQUIRED)

add_executable(shared hello.c)
target_link_libraries(shared PRIVATE rebeca::rebeca)
add_executable(static hello.c)
target_link_libraries(static PRIVATE rebeca::static)
