find_file(ROSGATE_FONT DejaVuSans.ttf REQUIRED DOC "The font for labels in pictures"
          PATH_SUFFIXES fonts share/fonts/truetype/dejavu share/fonts/dejavu-sans-fonts
                        share/fonts/TTF)
embed(canvas_font ${ROSGATE_FONT})

# Loops over pixels and cells are written for the vectorizer, which -O2 mostly leaves off.
set_property(SOURCE src/view/raster.c src/view/encoding.c src/view/depth.c src/view/codec.c
                    src/view/grid.c src/view/canvas.c src/view/layer.c src/view/scene_draw.c
             PROPERTY COMPILE_OPTIONS $<$<CONFIG:Release>:-O3> -fno-trapping-math)
