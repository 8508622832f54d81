# rosgate-dds, the helper process in which Fast DDS runs. Without that library it is left out.
set(ROSGATE_FAST_DDS ${PROJECT_SOURCE_DIR}/.deps/fastdds/usr CACHE PATH "A prefix with Fast DDS")
file(GLOB dds_headers ${ROSGATE_FAST_DDS}/include/*-linux-gnu)
file(GLOB dds_folders ${ROSGATE_FAST_DDS}/lib/*-linux-gnu)
list(APPEND dds_headers ${ROSGATE_FAST_DDS}/include)
list(APPEND dds_folders ${ROSGATE_FAST_DDS}/lib)
find_library(dds_library NAMES fastdds fastrtps PATHS ${dds_folders} NO_DEFAULT_PATH NO_CACHE)
find_library(dds_cdr_library fastcdr PATHS ${dds_folders} NO_DEFAULT_PATH NO_CACHE)
if(NOT dds_library OR NOT dds_cdr_library)
  message(STATUS "There is no Fast DDS in ${ROSGATE_FAST_DDS}, so --dds is left out")
  return()
endif()

# It shares these few files with rosgate, and so links none of rosgate's libraries.
set(dds_shared base/buf.c base/clock.c base/inherited.c base/map.c
               link/dds/pipe.c link/dds/rtps.c link/dds/sandbox.c)
list(TRANSFORM dds_shared PREPEND src/)
file(GLOB dds_sources CONFIGURE_DEPENDS src/link/dds/helper/*.c src/link/dds/helper/*.cpp)
add_executable(rosgate-dds ${dds_sources} ${dds_shared})
target_include_directories(rosgate-dds PRIVATE src)
target_include_directories(rosgate-dds SYSTEM PRIVATE ${dds_headers})
# Version 3 renamed the library.
target_compile_definitions(rosgate-dds PRIVATE _GNU_SOURCE
                           FAST_DDS_MAJOR=$<IF:$<BOOL:$<FILTER:${dds_library},INCLUDE,libfastdds>>,3,2>)
# The sanitizers need files and processes, which the sandbox denies.
target_compile_options(rosgate-dds PRIVATE -fno-sanitize=all -fstack-protector-strong)
# The library may need a newer C library than the compiler's, which the machine then has.
target_link_options(rosgate-dds PRIVATE -fno-sanitize=all LINKER:--allow-shlib-undefined LINKER:-z,now)
target_link_libraries(rosgate-dds PRIVATE ${dds_library} ${dds_cdr_library} Threads::Threads)
list(TRANSFORM CMAKE_PREFIX_PATH APPEND /lib OUTPUT_VARIABLE dds_environment)
set_target_properties(rosgate-dds PROPERTIES BUILD_WITH_INSTALL_RPATH ON
                                             INSTALL_RPATH "${dds_folders};${dds_environment}")
add_dependencies(rosgate rosgate-dds)
install(TARGETS rosgate-dds RUNTIME DESTINATION lib/rosgate-dds)
