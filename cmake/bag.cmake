pkg_check_modules(BAG_LIBS REQUIRED IMPORTED_TARGET libzstd liblz4 zlib sqlite3)
find_package(BZip2 REQUIRED)
target_link_libraries(rosgate_bag PUBLIC PkgConfig::BAG_LIBS BZip2::BZip2)
