file(GLOB_RECURSE test_sources CONFIGURE_DEPENDS *.cpp)
add_executable(affinityprop_tests ${test_sources})
target_include_directories(affinityprop_tests PRIVATE .)
target_link_libraries(affinityprop_tests PRIVATE affinityprop::affinityprop)
add_test(NAME core COMMAND affinityprop_tests)

# Older ASan runtimes crash at random where Linux places a relocatable program among their own maps.
if(AFFINITYPROP_SANITIZE AND CMAKE_SYSTEM_NAME STREQUAL Linux)
  target_link_options(affinityprop_tests PRIVATE -no-pie)
endif()

# The linker could hand baseline code a shared symbol's wide-vector copy, so there must be none.
if(AFFINITYPROP_X86 AND NOT AFFINITYPROP_SANITIZE AND CMAKE_SYSTEM_NAME STREQUAL Linux)
  add_test(NAME kernels_export_only_their_tables COMMAND ${CMAKE_NM} --extern-only --defined-only
    $<TARGET_OBJECTS:kernels_avx2> $<TARGET_OBJECTS:kernels_avx512> COMMAND_EXPAND_LISTS)
  set_tests_properties(kernels_export_only_their_tables PROPERTIES
    PASS_REGULAR_EXPRESSION "kernels_avx512" FAIL_REGULAR_EXPRESSION " [TWi] ")
endif()
