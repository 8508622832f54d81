#include "cli/demo.h"

#include "base/number.h"
#include "cli/words.h"

#include <errno.h>
#include <poll.h>
#include <stdio.h>

status demo_start(const options *o, arena *memory, settings *s, sim **out, error *err)
{
    static const flag_id others[] = {FLAG_ROSBRIDGE, FLAG_ZENOH, FLAG_DDS, FLAG_DOMAIN};
    for (size_t i = 0; i < COUNT(others); i++)
        if (o->values[others[i]])
            return error_set(err, ERR_INPUT, "--%s does not go with --demo", flags[others[i]].name);
    if (s->robot_count > 1)
        return error_set(err, ERR_INPUT, "--demo is one robot, and %s names several",
                         o->values[FLAG_CONFIG]);
    robot_settings *demo = arena_alloc(memory, 1, sizeof *demo);
    sim_options wanted = {.listen = "tcp/127.0.0.1:0", .fault = o->values[FLAG_FAULT]};
    status rc = demo ? sim_start(&wanted, out, err) : error_memory(err);
    if (rc)
        return rc;
    /* The policy holds, but no variable or file may lead a demo's commands to a real robot. */
    *demo = (robot_settings){.link = {.zenoh = sim_endpoint(*out)}, .policy = s->robots->policy};
    s->robots = demo;
    s->zenoh = *demo;
    s->no_watchdog = true;
    return OK;
}

status demo_run(const options *o, int stop_fd, error *err)
{
    const char *listen = o->values[FLAG_LISTEN], *domain = o->values[FLAG_DOMAIN];
    const char *robots = o->values[FLAG_ROBOTS];
    sim_options wanted = {.listen = listen ? listen : "tcp/127.0.0.1:7447",
                          .connect = o->values[FLAG_ZENOH],
                          .fault = o->values[FLAG_FAULT]};
    uint64_t count = 1;
    if (o->words[1])
        return error_set(err, ERR_INPUT, "sim takes only flags, not '%.80s'", o->words[1]);
    if (domain && word_domain(span_of(domain), &wanted.domain, err))
        return error_set(err, ERR_INPUT, "--domain %s", err->text);
    if (robots && (!number_read_uint(robots, strlen(robots), &count) || count < 1 || count > 233))
        return error_set(err, ERR_INPUT, "--robots must be from 1 to 233, not '%.80s'", robots);
    wanted.robots = (int)count;
    sim *running = NULL;
    status rc = sim_start(&wanted, &running, err);
    if (rc)
        return rc;
    puts(sim_endpoint(running));
    fflush(stdout);
    fprintf(stderr, "The demo robot is running. Try: rosgate --zenoh %s call describe\n",
            sim_endpoint(running));
    while (poll(&(struct pollfd){.fd = stop_fd, .events = POLLIN}, 1, -1) < 0 && errno == EINTR)
        continue;
    sim_stop(running);
    return OK;
}
