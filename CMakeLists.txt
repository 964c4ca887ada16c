cmake_minimum_required(VERSION 3.21...4.0)
project(affinityprop VERSION 0.1.0 LANGUAGES CXX)

option(AFFINITYPROP_OPENMP "Use OpenMP where the compiler has it" ON)
option(AFFINITYPROP_TESTS "Build the C++ test binary" OFF)
option(AFFINITYPROP_SANITIZE "Build with ASan and UBSan" OFF)
option(AFFINITYPROP_STANDARD_CPP "Build all but the AVX kernels with no compiler extensions" OFF)

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_EXTENSIONS OFF)
include(GNUInstallDirs)

# Fused multiply-adds would round differently from one processor to the next.
add_compile_options(-ffp-contract=off -fno-math-errno -Wall -Wextra)
if(AFFINITYPROP_SANITIZE)
  add_compile_options(-O1 -g1 -D_GLIBCXX_ASSERTIONS
    -fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all)
  add_link_options(-fsanitize=address,undefined)
endif()

file(GLOB_RECURSE sources CONFIGURE_DEPENDS cpp/src/*.cpp)
file(GLOB_RECURSE kernel_sources CONFIGURE_DEPENDS cpp/src/kernels.cpp)
list(REMOVE_ITEM sources ${kernel_sources})
add_library(affinityprop STATIC ${sources})
add_library(affinityprop::affinityprop ALIAS affinityprop)
target_compile_features(affinityprop PUBLIC cxx_std_17)
target_include_directories(affinityprop
  PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/cpp/include>
         $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>
  PRIVATE cpp/src)

# One copy of the kernels for each instruction set, kept out of link-time optimisation.
function(add_kernels name)
  add_library(kernels_${name} OBJECT ${kernel_sources})
  target_include_directories(kernels_${name} PRIVATE cpp/src)
  target_compile_definitions(kernels_${name} PRIVATE AFFINITYPROP_SET=${name})
  target_compile_options(kernels_${name} PRIVATE -fno-lto ${ARGN})
  target_sources(affinityprop PRIVATE $<TARGET_OBJECTS:kernels_${name}>)
endfunction()

add_kernels(baseline)
include(CheckCXXSymbolExists)
check_cxx_symbol_exists(__x86_64__ "" AFFINITYPROP_X86)
if(AFFINITYPROP_X86)
  add_kernels(avx2 -mavx2 -mfma)
  add_kernels(avx512 -mavx512f -mavx512dq -mavx512vl -mavx512bw -mfma)
  target_compile_definitions(affinityprop PRIVATE AFFINITYPROP_X86_KERNELS)
endif()

if(AFFINITYPROP_OPENMP)
  find_package(OpenMP COMPONENTS CXX)
endif()
if(OpenMP_CXX_FOUND)
  target_link_libraries(affinityprop PRIVATE OpenMP::OpenMP_CXX)
endif()

if(SKBUILD)
  find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
  find_package(pybind11 CONFIG REQUIRED)
  file(GLOB bindings CONFIGURE_DEPENDS cpp/bindings/*.cpp)
  pybind11_add_module(_core NO_EXTRAS ${bindings})
  target_link_libraries(_core PRIVATE affinityprop)
  # Bindings hold no hot loop, and optimising them fully would be half of the build.
  target_compile_options(_core PRIVATE -O1)
  install(TARGETS _core DESTINATION affinityprop COMPONENT python EXCLUDE_FROM_ALL)
endif()

include(CMakePackageConfigHelpers)
set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/affinityprop)
configure_package_config_file(cpp/affinitypropConfig.cmake.in affinitypropConfig.cmake
  INSTALL_DESTINATION ${package_dir})
install(TARGETS affinityprop EXPORT affinitypropTargets)
install(EXPORT affinitypropTargets NAMESPACE affinityprop:: DESTINATION ${package_dir})
install(FILES ${PROJECT_BINARY_DIR}/affinitypropConfig.cmake DESTINATION ${package_dir})
install(DIRECTORY cpp/include/ TYPE INCLUDE)

if(AFFINITYPROP_TESTS)
  enable_testing()
  add_subdirectory(tests/cpp)
endif()
