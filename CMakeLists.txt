cmake_minimum_required(VERSION 3.25)
project(rosgate VERSION 0.1.0 LANGUAGES C CXX)

option(ROSGATE_WERROR "Treat warnings as errors" OFF)
option(ROSGATE_TESTS "Build the test programs (needs cmocka)" OFF)
set(ROSGATE_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_C_STANDARD 17)
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_C_FLAGS_RELEASE "-O2")
set(CMAKE_C_FLAGS_DEBUG "-O1 -g1")
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

add_compile_options(-Wall -Wextra -Wshadow -Wformat=2 -Wvla $<$<BOOL:${ROSGATE_WERROR}>:-Werror>
                    # Error texts and labels are cut to their buffers on purpose.
                    $<$<C_COMPILER_ID:GNU>:-Wno-format-truncation>)
# RPATH, unlike RUNPATH, beats LD_LIBRARY_PATH: a sourced ROS must not swap in its own libzenohc.
add_link_options(LINKER:--disable-new-dtags LINKER:--as-needed)
if(ROSGATE_SANITIZE)
  add_compile_options(-fsanitize=${ROSGATE_SANITIZE} -fno-sanitize-recover=all
                      -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${ROSGATE_SANITIZE})
endif()

find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
find_package(zenohc 1.7.2 REQUIRED)
find_package(fmt 12 REQUIRED)
pkg_check_modules(LIBS REQUIRED IMPORTED_TARGET libcurl jansson simdutf libcbor yaml-0.1 libcrypto
                  libturbojpeg libpng plutovg libmicrohttpd expat)
# Each folder of src/ is a library, rosgate_<folder>, which links the one below it. The linker thus
# refuses most calls that go upwards, and `make lint` every such include.
file(STRINGS src/layers.txt folders REGEX "^[a-z]")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS src/layers.txt)
list(REVERSE folders)
set(below PkgConfig::LIBS zenohc::lib Threads::Threads m ${CMAKE_DL_LIBS})
foreach(folder IN LISTS folders)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/${folder}/*.c src/${folder}/*.cpp)
  list(REMOVE_ITEM sources ${PROJECT_SOURCE_DIR}/src/cli/main.c)
  list(FILTER sources EXCLUDE REGEX "/src/link/dds/helper/[^/]*$")
  if(sources)
    add_library(rosgate_${folder} STATIC ${sources})
    target_link_libraries(rosgate_${folder} PUBLIC ${below})
    set(below rosgate_${folder})
  endif()
endforeach()
target_include_directories(rosgate_base PUBLIC src)
target_compile_definitions(rosgate_base PUBLIC _GNU_SOURCE ROSGATE_VERSION="${PROJECT_VERSION}")
target_link_libraries(rosgate_base PRIVATE fmt::fmt-header-only)

# All of them, for the program and its tests.
add_library(rosgate_core ALIAS ${below})

add_executable(rosgate src/cli/main.c)
target_link_libraries(rosgate PRIVATE rosgate_core)

# Each file adds one thing to the build: embedded data, installation, test programs.
file(GLOB parts CONFIGURE_DEPENDS cmake/*.cmake)
foreach(part IN LISTS parts)
  include(${part})
endforeach()
