/* FILE WIDTH HEIGHT: the seconds in which libjpeg-turbo encodes those RGB pixels as rosgate asks.
 */
#include "program.h"

#include <turbojpeg.h>

int main(void)
{
    tjhandle jpeg = tj3Init(TJINIT_COMPRESS);
    unsigned char *file = NULL;
    size_t file_size = 0;
    require(jpeg, "start libjpeg-turbo");
    tj3Set(jpeg, TJPARAM_QUALITY, 85);
    tj3Set(jpeg, TJPARAM_SUBSAMP, TJSAMP_420);
    for (const char *words[WORDS_MAX]; read_words(words);) {
        size_t size = 0;
        char *pixels = read_file(words[0], &size);
        int width = (int)strtol(words[1], NULL, 10), height = (int)strtol(words[2], NULL, 10);
        require(size == (size_t)width * (size_t)height * 3, "find that many pixels");
        double start = seconds_now();
        int result = tj3Compress8(jpeg, (unsigned char *)pixels, width, 0, height, TJPF_RGB, &file,
                                  &file_size);
        answer(seconds_now() - start);
        require(result == 0, "encode");
        free(pixels);
    }
    tj3Free(file);
    tj3Destroy(jpeg);
    return 0;
}
