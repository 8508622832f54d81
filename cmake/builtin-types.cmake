file(GLOB packages CONFIGURE_DEPENDS src/types/builtin/*.txt)
embed(rosgate_types builtin_types ${packages})
