file(GLOB packages CONFIGURE_DEPENDS src/types/builtin/*.txt)
embed(builtin_types ${packages})
