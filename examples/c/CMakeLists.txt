cmake_minimum_required(VERSION 3.16)
project(claims C)

find_package(wilks REQUIRED)
add_executable(claims claims.c)
target_link_libraries(claims wilks::wilks m) # or wilks::static
