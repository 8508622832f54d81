/* A URDF if it begins with `<`, and otherwise a configuration file. */
#include "support.h"

#include "cli/config_file.h"
#include "ros/urdf.h"

#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

static void read_urdf(span xml)
{
    arena memory = {0};
    const urdf_joint *joints;
    size_t count;
    error err = {0};
    succeeded(urdf_read_joints(xml, &memory, &joints, &count, &err), &err);
    for (size_t i = 0; i < count; i++)
        require(strlen(joints[i].name) < xml.size && joints[i].velocity >= 0 &&
                    (!joints[i].limited || joints[i].lower < joints[i].upper),
                "a joint's name did not expand, and its limits are numbers", xml);
    arena_free(&memory);
}

/* A limit of NaN would let every speed through. */
static void require_sound(speed_limits l, span text)
{
    require(l.linear >= 0 && l.angular >= 0 && l.joint >= 0 && l.hold > 0 && l.hold <= 60,
            "limits are numbers", text);
}

static void check_policy(const policy *p, span text)
{
    require_sound(p->limits, text);
    for (size_t i = 0; i < p->topic_count; i++)
        require_sound(p->topics[i].limits, text);
}

static void read_configuration(span text)
{
    char path[32];
    int fd = memfd_create("config", 0);
    require(write(fd, text.data, text.size) == (ssize_t)text.size, "the file is written", text);
    snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
    arena memory = {0};
    config_file config = config_file_defaults();
    error err = {0};
    if (succeeded(config_file_read(path, &memory, &config, &err), &err)) {
        check_policy(&config.top.policy, text);
        for (size_t i = 0; i < config.robot_count; i++) {
            check_policy(&config.robots[i].policy, text);
            require(config.robots[i].policy.readonly || !config.top.policy.readonly,
                    "no robot lifts readonly", text);
        }
    } else {
        require(strstr(err.text, path) == err.text, "an error names the file", span_of(err.text));
    }
    arena_free(&memory);
    close(fd);
}

void fuzz(span input)
{
    if (input.size && *input.data == '<')
        read_urdf(input);
    else
        read_configuration(input);
}
