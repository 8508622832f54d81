/*
 * flood ENDPOINT KEY FILE HZ SECONDS: publishes a file's bytes as rmw_zenoh would, numbered from 1,
 * and faster than Python can. It ends early when its input does.
 */
#include "link/zenoh/config.h"
#include "link/zenoh/wire.h"

#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

static void put(const z_loaned_publisher_t *publisher, span message, int64_t sequence)
{
    char bytes[ATTACHMENT_MAX];
    attachment numbered = {sequence, clock_wall(), {1}};
    z_owned_bytes_t payload, attached;
    z_bytes_from_static_buf(&payload, (uint8_t *)message.data, message.size);
    z_bytes_copy_from_buf(&attached, (uint8_t *)bytes,
                          attachment_write(bytes, &numbered, LAYOUT_CURRENT));
    z_publisher_put_options_t options;
    z_publisher_put_options_default(&options);
    options.attachment = z_move(attached);
    z_publisher_put(publisher, z_move(payload), &options);
}

static void publish(const z_loaned_publisher_t *publisher, span message, double hz, double seconds)
{
    struct pollfd input = {.fd = STDIN_FILENO, .events = POLLIN};
    nanos start = clock_now();
    int64_t sent = 0;
    double passed = 0;
    while (passed < seconds && poll(&input, 1, (double)sent < passed * hz ? 0 : 1) == 0) {
        for (int burst = 0; burst < 1 + hz / 100 && (double)sent < passed * hz; burst++)
            put(publisher, message, ++sent);
        passed = clock_seconds(clock_now() - start);
    }
}

int main(int argc, char **argv)
{
    struct stat about;
    int fd = argc == 6 ? open(argv[3], O_RDONLY) : -1;
    if (fd < 0 || fstat(fd, &about) != 0)
        return 2;
    span message = {mmap(NULL, (size_t)about.st_size, PROT_READ, MAP_PRIVATE, fd, 0),
                    (size_t)about.st_size};
    error err;
    z_owned_config_t config;
    z_owned_session_t session;
    z_owned_publisher_t publisher;
    z_view_keyexpr_t key;
    if (message.data == MAP_FAILED || z_view_keyexpr_from_str(&key, argv[2]) != Z_OK ||
        zenoh_config_make(ZENOH_CLIENT, argv[1], NULL, &config, &err) != OK ||
        z_open(&session, z_move(config), NULL) != Z_OK)
        return 1;
    if (z_declare_publisher(z_loan(session), &publisher, z_loan(key), NULL) != Z_OK)
        return 1;
    publish(z_loan(publisher), message, strtod(argv[4], NULL), strtod(argv[5], NULL));
    z_drop(z_move(publisher));
    z_drop(z_move(session));
    return 0;
}
