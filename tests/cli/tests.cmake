find_package(Python3 3.11 REQUIRED COMPONENTS Interpreter)
add_test(NAME test_command COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_LIST_DIR}/test_command.py
         WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
set_tests_properties(test_command PROPERTIES ENVIRONMENT WILKS=$<TARGET_FILE:wilks_command>)
