/* FILE: the seconds in which one core reads an MCAP file and unpacks each of its zstd chunks. */
#include "program.h"

#include <fcntl.h>
#include <stdint.h>
#include <unistd.h>
#include <zstd.h>

enum { MAGIC_SIZE = 8, HEAD_SIZE = 9, CHUNK = 6, DATA_AT = 44, ROOM = 16 << 20 };

static char packed[ROOM], unpacked[ROOM];

int main(void)
{
    ZSTD_DCtx *zstd = ZSTD_createDCtx();
    for (const char *words[WORDS_MAX]; read_words(words);) {
        double start = seconds_now();
        int fd = open(words[0], O_RDONLY);
        require(fd >= 0 && zstd, "open the input");
        char head[HEAD_SIZE];
        uint64_t size = 0;
        for (off_t at = MAGIC_SIZE; pread(fd, head, HEAD_SIZE, at) == HEAD_SIZE;
             at += HEAD_SIZE + (off_t)size) {
            memcpy(&size, head + 1, sizeof size);
            if (head[0] != CHUNK)
                continue;
            require(size <= ROOM && pread(fd, packed, size, at + HEAD_SIZE) == (ssize_t)size,
                    "read a chunk");
            require(!ZSTD_isError(ZSTD_decompressDCtx(zstd, unpacked, ROOM, packed + DATA_AT,
                                                      size - DATA_AT)),
                    "unpack a chunk");
        }
        close(fd);
        answer(seconds_now() - start);
    }
    ZSTD_freeDCtx(zstd);
    return 0;
}
