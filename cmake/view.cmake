# Loops over pixels, cells and points are written for the vectorizer, which -O2 mostly leaves off.
set_property(SOURCE src/view/raster.c src/view/encoding.c src/view/depth.c src/view/codec.c
             PROPERTY COMPILE_OPTIONS $<$<CONFIG:Release>:-O3> -fno-trapping-math)
