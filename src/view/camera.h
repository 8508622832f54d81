/* From a camera's frame to a picture that a model can take. */
#pragma once

#include "view/encoding.h"

/* Start from {0}, and do not move it. */
typedef struct camera_picture {
    buf file; /* at most PICTURE_BYTES_MAX */
    const char *mime_type;
    size_t width, height;
    size_t frame_width, frame_height; /* before scaling; 0 if they could not be read */
    visible seen;
    buf decoded; /* private */
} camera_picture;

/* The picture of an Image, with a long edge of at most max_size. Fails as encoding_read does. */
status camera_show_raw(const raw_frame *frame, size_t max_size, camera_picture *out, error *err);

/* The same for the format and the data of a CompressedImage. A file that fits is left as it is. */
status camera_show_compressed(const char *format, span data, size_t max_size, camera_picture *out,
                              error *err);

/* Frees the contents, also after a failure. */
void camera_picture_free(camera_picture *p);
