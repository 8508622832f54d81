# Linked statically, since each shared library adds to the time that every start takes.
find_library(EXPAT_LIBRARY NAMES libexpat.a expat REQUIRED)
find_path(EXPAT_INCLUDE_DIR expat.h REQUIRED)
target_link_libraries(rosgate_ros PRIVATE ${EXPAT_LIBRARY})
target_include_directories(rosgate_ros SYSTEM PRIVATE ${EXPAT_INCLUDE_DIR})

# Its licence, which must go with the program, is the first comment of its header.
file(READ ${EXPAT_INCLUDE_DIR}/expat.h header)
string(FIND "${header}" "Copyright" start)
string(FIND "${header}" "*/" end)
math(EXPR size "${end} - ${start}")
string(SUBSTRING "${header}" ${start} ${size} licence)
file(WRITE ${PROJECT_BINARY_DIR}/LICENSE-expat "   ${licence}")
install(FILES ${PROJECT_BINARY_DIR}/LICENSE-expat DESTINATION share/doc/rosgate)
