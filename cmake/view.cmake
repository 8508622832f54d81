find_file(ROSGATE_FONT DejaVuSans.ttf REQUIRED DOC "The font for labels in pictures"
          PATH_SUFFIXES fonts share/fonts/truetype/dejavu share/fonts/dejavu-sans-fonts
                        share/fonts/TTF)
embed(rosgate_view canvas_font ${ROSGATE_FONT})

# The font's package installs no licence file, but the font's own name table holds the text.
file(READ ${ROSGATE_FONT} font HEX)
string(HEX "Fonts are (c) Bitstream" first_words)
string(HEX "@ free\n. fr." last_words)
string(FIND "${font}" ${first_words} start)
string(FIND "${font}" ${last_words} end)
if(start LESS 0 OR end LESS start)
  message(FATAL_ERROR "${ROSGATE_FONT} does not hold DejaVu's licence")
endif()
string(LENGTH ${last_words} tail)
math(EXPR size "(${end} + ${tail} - ${start}) / 2")
math(EXPR start "${start} / 2")
file(READ ${ROSGATE_FONT} licence OFFSET ${start} LIMIT ${size})
file(WRITE ${PROJECT_BINARY_DIR}/LICENSE-DejaVu "${licence}")
install(FILES ${PROJECT_BINARY_DIR}/LICENSE-DejaVu DESTINATION share/doc/rosgate)

# Loops over pixels and cells are written for the vectorizer, which -O2 mostly leaves off.
set_property(SOURCE src/view/raster.c src/view/encoding.c src/view/depth.c src/view/codec.c
                    src/view/grid.c src/view/canvas.c src/view/layer.c src/view/scene_draw.c
             PROPERTY COMPILE_OPTIONS $<$<CONFIG:Release>:-O3> -fno-trapping-math)
