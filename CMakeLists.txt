cmake_minimum_required(VERSION 3.21...4.0)
project(affinityprop VERSION 0.2.0 LANGUAGES CXX)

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

# Every compiler is barred from fusing multiply-adds, which would change bits between processors.
if(NOT MSVC)
  add_compile_options(-ffp-contract=off -fno-math-errno -Wall -Wextra)
elseif(CMAKE_CXX_COMPILER_ID STREQUAL Clang)
  add_compile_options(/clang:-ffp-contract=off /clang:-fno-math-errno /W3)
else()
  add_compile_options(/fp:precise /permissive- /Zc:preprocessor /utf-8 /bigobj)
  set(AFFINITYPROP_STANDARD_CPP ON)
endif()
if(WIN32)
  add_compile_definitions(_CRT_SECURE_NO_WARNINGS)
endif()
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

# One copy of the kernels for each instruction set.
function(add_kernels name)
  add_library(kernels_${name} OBJECT ${kernel_sources})
  target_include_directories(kernels_${name} PRIVATE cpp/src)
  target_compile_definitions(kernels_${name} PRIVATE AFFINITYPROP_SET=${name})
  target_compile_options(kernels_${name} PRIVATE ${ARGN})
  target_sources(affinityprop PRIVATE $<TARGET_OBJECTS:kernels_${name}>)
endfunction()

add_kernels(baseline)
if(AFFINITYPROP_STANDARD_CPP)
  target_compile_definitions(kernels_baseline PRIVATE AFFINITYPROP_STANDARD_CPP)
  target_compile_definitions(affinityprop PRIVATE AFFINITYPROP_STANDARD_CPP)
endif()

# MSVC has no vector extensions, and does not define this symbol.
include(CheckCXXSymbolExists)
check_cxx_symbol_exists(__x86_64__ "" AFFINITYPROP_X86)
if(AFFINITYPROP_X86)
  # Link-time optimisation could move wide instructions into code that every processor runs.
  set(wide -fno-lto)
  # GCC cannot align the stack of Windows for vectors wider than 16 bytes.
  if(MINGW AND CMAKE_CXX_COMPILER_ID STREQUAL GNU)
    list(APPEND wide -Wa,-muse-unaligned-vector-move)
  endif()
  add_kernels(avx2 ${wide} -mavx2 -mfma)
  add_kernels(avx512 ${wide} -mavx512f -mavx512dq -mavx512vl -mavx512bw -mfma)
  target_compile_definitions(affinityprop PRIVATE AFFINITYPROP_X86_KERNELS)
endif()

find_package(Threads REQUIRED)
target_link_libraries(affinityprop PRIVATE Threads::Threads)
if(AFFINITYPROP_OPENMP)
  # Apple's Clang has no OpenMP library, and Homebrew keeps its own off the search path.
  if(APPLE)
    list(APPEND CMAKE_PREFIX_PATH /opt/homebrew/opt/libomp /usr/local/opt/libomp)
  endif()
  find_package(OpenMP COMPONENTS CXX)
  if(NOT OpenMP_CXX_FOUND)
    message(WARNING "OpenMP was not found, so affinityprop will run on one thread")
  elseif(MINGW)
    # By its flag, so that -static can choose the library.
    target_compile_options(affinityprop PRIVATE -fopenmp)
    target_link_options(affinityprop INTERFACE -fopenmp)
  else()
    target_link_libraries(affinityprop PRIVATE OpenMP::OpenMP_CXX)
  endif()
endif()

# Neither Windows nor Python brings MinGW's run-time libraries.
if(MINGW)
  add_link_options(-static)
endif()

if(SKBUILD)
  if(NOT CMAKE_CROSSCOMPILING)
    set(interpreter Interpreter)
  endif()
  find_package(Python REQUIRED COMPONENTS ${interpreter} Development.Module)
  find_package(pybind11 CONFIG REQUIRED)
  file(GLOB bindings CONFIGURE_DEPENDS cpp/bindings/*.cpp)
  pybind11_add_module(_core NO_EXTRAS ${bindings})
  target_link_libraries(_core PRIVATE affinityprop)
  # Unlike pybind11's own way to take the GIL, Python's is safe while the interpreter exits.
  target_compile_definitions(_core PRIVATE PYBIND11_SIMPLE_GIL_MANAGEMENT)
  # Bindings hold no hot loop, and are the slowest part to compile.
  if(NOT MSVC)
    target_compile_options(_core PRIVATE -O1)
  endif()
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
