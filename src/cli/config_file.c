#include "cli/config_file.h"

#include "base/text.h"
#include "cli/config_policy.h"
#include "cli/words.h"
#include "link/dds/settings.h"
#include "link/rosbridge/rosbridge.h"
#include "link/zenoh/config.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

enum { DEFAULT_MAX_OUTPUT = 32000, DEFAULT_MAX_WAIT = 55, ROBOTS_MAX = 1000, ROBOT_NAME_MAX = 64 };

enum { DEFAULT_RECORDING_MB = 2000 };

#define ALPHANUMERIC "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"

static const char *const top_keys[] = {"version",  "robots",  "types",      "max_output",
                                       "max_wait", "verbose", "recordings", "max_recording_mb",
                                       "history",  NULL};
static const char *const link_keys[] = {
    "rosbridge",  "ca_file", "headers",   "zenoh",      "zenoh_config",  "domain",    "namespace",
    "attachment", "dds",     "dds_peers", "dds_server", "dds_interface", "dds_range", NULL};

config_file config_file_defaults(void)
{
    return (config_file){.top.link.domain = -1,
                         .top.policy = {.cancel_on_exit = true,
                                        .max_round_trip = DEFAULT_MAX_ROUND_TRIP,
                                        .obstacle_stop = true,
                                        .obstacle_margin = DEFAULT_OBSTACLE_MARGIN,
                                        .limits = DEFAULT_SPEED_LIMITS},
                         .max_output = DEFAULT_MAX_OUTPUT,
                         .history = {.seconds = 600, .ends_after = 3600},
                         .max_recording = (size_t)DEFAULT_RECORDING_MB * 1000000,
                         .max_wait = DEFAULT_MAX_WAIT};
}

status config_check_directory(const char *path, error *err)
{
    struct stat about;
    if (stat(path, &about) != 0)
        return error_set(err, ERR_INPUT, "cannot be read: %s: %s", path, strerror(errno));
    return S_ISDIR(about.st_mode) ? OK : error_set(err, ERR_INPUT, "must be a directory: %s", path);
}

/* Puts the file and the line before an error that a reader of words left. */
static status locate(entry e, status code)
{
    return code == OK ? OK : entry_fail(e, "%s", e.file->err->text);
}

static status refuse_as_invalid(entry e)
{
    return entry_fail(e, "is not valid: %s", e.file->err->text);
}

static status read_rosbridge(entry e, const char **out)
{
    status code = entry_text(e, out);
    if (code != OK || !e.node)
        return code;
    /* The link is the judge of its URL, and making one touches nothing. */
    ros_link *link = NULL;
    if (rosbridge_link_new(&(link_settings){.rosbridge = *out}, NULL, &link, e.file->err))
        return refuse_as_invalid(e);
    link->ops->close(link);
    return OK;
}

static status read_zenoh(entry e, const char **out)
{
    char endpoint[ENDPOINT_MAX];
    status code = entry_text(e, out);
    if (code == OK && e.node && zenoh_endpoint_canonical(*out, endpoint, e.file->err))
        return refuse_as_invalid(e);
    return code;
}

static status read_domain(entry e, int *out)
{
    const char *text = NULL;
    status code = entry_text(e, &text);
    return text ? locate(e, word_domain(span_of(text), out, e.file->err)) : code;
}

static status read_namespace(entry e, const char **out)
{
    const char *text = NULL;
    char name[ROS_NAME_MAX];
    status code = entry_text(e, &text);
    if (!text || strcmp(text, "/") == 0)
        return code;
    if (name_canonical(span_of(text), name, e.file->err))
        return refuse_as_invalid(e);
    *out = arena_copy(e.file->memory, span_of(name));
    return *out ? OK : error_memory(e.file->err);
}

static status read_attachment(entry e, const char **out)
{
    status code = entry_text(e, out);
    if (code == OK && e.node && strcmp(*out, "current") != 0 && strcmp(*out, "labelled") != 0)
        return entry_fail(e, "must be current or labelled, not '%.60s'", *out);
    return code;
}

static status read_input_path(entry e, const char **out)
{
    status code = entry_path(e, out);
    if (code == OK && e.node && access(*out, R_OK) != 0)
        return entry_fail(e, "cannot be read: %s: %s", *out, strerror(errno));
    return code;
}

/* An error never quotes a header's value, which is usually a secret. */
static status read_headers(entry e, const char *const **out)
{
    status code = e.node ? entry_check_map(e, NULL) : OK;
    if (code != OK || !e.node)
        return code;
    const char **lines = arena_alloc(e.file->memory, entry_count(e) + 1, sizeof *lines);
    *out = lines;
    for (size_t i = 0; lines && i < entry_count(e); i++) {
        entry header = entry_at(e, i);
        const char *text = "";
        if (header.key[strspn(header.key, ALPHANUMERIC "!#$%&'*+-.^_`|~")])
            return entry_fail(((entry){e.file, e.key, header.node}), "has an invalid name");
        if ((code = entry_text(header, &text)))
            return code;
        lines[i] = arena_printf(e.file->memory, "%s: %s", header.key, text);
    }
    return e.file->memory->failed ? error_memory(e.file->err) : OK;
}

/* Takes a list, or one text with ; between the hosts. */
static status read_hosts(entry e, bool servers, const char **out)
{
    if (!e.node)
        return OK;
    if (entry_is_map(e))
        return entry_fail(e, "must be a list of hosts");
    buf joined = {0};
    status code = OK;
    for (size_t i = 0; i < entry_count(e) && code == OK; i++) {
        const char *text = "";
        code = entry_text(entry_at(e, i), &text);
        buf_printf(&joined, "%s%s", i ? ";" : "", text);
    }
    *out = joined.size ? arena_copy(e.file->memory, buf_span(&joined)) : NULL;
    buf_free(&joined);
    dds_hosts hosts;
    return code ? code : locate(e, dds_hosts_read(*out, servers, &hosts, e.file->err));
}

static status read_dds(entry section, link_settings *link)
{
    entry asked = entry_get(section, "dds"), range = entry_get(section, "dds_range");
    dds_range known;
    link->dds_stated = asked.node != NULL;
    if (entry_switch(asked, &link->dds) ||
        read_hosts(entry_get(section, "dds_peers"), false, &link->dds_peers) ||
        read_hosts(entry_get(section, "dds_server"), true, &link->dds_server) ||
        entry_text(entry_get(section, "dds_interface"), &link->dds_interface) ||
        entry_text(range, &link->dds_range) ||
        locate(range, dds_range_read(link->dds_range, &known, section.file->err)))
        return section.file->err->code;
    return link->dds && link->rosbridge ? entry_fail(asked, "does not go with rosbridge") : OK;
}

static status read_section(entry section, const char *const *more_keys, robot_settings *out)
{
    link_settings *link = &out->link;
    const char *const *known[] = {link_keys, policy_keys, limit_keys, more_keys, NULL};
    if (entry_check_map(section, known) ||
        read_rosbridge(entry_get(section, "rosbridge"), &link->rosbridge) ||
        read_input_path(entry_get(section, "ca_file"), &link->ca_file) ||
        read_headers(entry_get(section, "headers"), &link->headers) ||
        read_zenoh(entry_get(section, "zenoh"), &link->zenoh) ||
        read_input_path(entry_get(section, "zenoh_config"), &link->zenoh_config) ||
        read_domain(entry_get(section, "domain"), &link->domain) ||
        read_namespace(entry_get(section, "namespace"), &link->ros_namespace) ||
        read_attachment(entry_get(section, "attachment"), &link->attachment) ||
        read_dds(section, link))
        return section.file->err->code;
    return config_read_policy(section, &out->policy);
}

static status read_robots(entry e, config_file *out)
{
    status code = e.node ? entry_check_map(e, NULL) : OK;
    if (code != OK || !e.node)
        return code;
    out->robot_count = entry_count(e);
    if (out->robot_count == 0 || out->robot_count > ROBOTS_MAX)
        return entry_fail(e, "must name from 1 to %d robots", ROBOTS_MAX);
    out->robots = arena_alloc(e.file->memory, out->robot_count, sizeof *out->robots);
    for (size_t i = 0; out->robots && i < out->robot_count && code == OK; i++) {
        entry one = entry_at(e, i);
        size_t length = strspn(one.key, ALPHANUMERIC "_-.");
        if (one.key[length] || length > ROBOT_NAME_MAX)
            return entry_fail(one, "is no robot's name: use up to %d letters, digits, _, - and .",
                              ROBOT_NAME_MAX);
        out->robots[i] = (robot_settings){arena_copy(e.file->memory, span_of(one.key)),
                                          .link.domain = -1, .policy = out->top.policy};
        code = read_section(one, NULL, &out->robots[i]);
    }
    return e.file->memory->failed ? error_memory(e.file->err) : code;
}

static status read_types(entry e, config_file *out)
{
    if (entry_is_map(e))
        return entry_fail(e, "must be a list of directories");
    out->types = arena_alloc(e.file->memory, entry_count(e) + 1, sizeof *out->types);
    status code = out->types ? OK : error_memory(e.file->err);
    for (size_t i = 0; i < entry_count(e) && code == OK; i++) {
        entry item = entry_at(e, i);
        code = entry_path(item, &out->types[i]);
        if (code == OK)
            code = locate(item, config_check_directory(out->types[i], e.file->err));
    }
    return code;
}

static status read_budget(entry e, size_t *out)
{
    const char *text = NULL;
    status code = entry_text(e, &text);
    return text ? locate(e, word_budget(span_of(text), out, e.file->err)) : code;
}

static status read_max_wait(entry e, double *out)
{
    const char *text = NULL;
    status code = entry_text(e, &text);
    return text ? locate(e, word_wait(span_of(text), out, e.file->err)) : code;
}

static status read_max_recording(entry e, size_t *out)
{
    double megabytes = (double)*out / 1e6;
    status code = entry_number(e, &megabytes);
    if (code == OK && !(megabytes >= 1 && megabytes <= 1e7))
        return entry_fail(e, "must be from 1 to 10000000");
    *out = (size_t)(megabytes * 1e6);
    return code;
}

static status read_history_topics(entry e, history_settings *out)
{
    if (entry_is_map(e))
        return entry_fail(e, "must be a list of topics");
    const char **topics = arena_alloc(e.file->memory, entry_count(e) + 1, sizeof *topics);
    status code = topics ? OK : error_memory(e.file->err);
    for (size_t i = 0; i < entry_count(e) && code == OK; i++) {
        const char *text = "";
        entry item = entry_at(e, i);
        if ((code = entry_text(item, &text)) == OK)
            code = locate(item, name_pattern(text, e.file->memory, &topics[i], e.file->err));
    }
    out->topics = topics;
    return code;
}

/* `history: 300` is short for a mapping with `seconds` alone. */
static status read_history(entry e, history_settings *out)
{
    static const char *const keys[] = {"seconds", "topics", "ends_after", NULL};
    bool whole = entry_is_map(e);
    entry seconds = whole ? entry_get(e, "seconds") : e;
    const char *text = NULL;
    if ((whole && entry_check_map(e, (const char *const *const[]){keys, NULL})) ||
        entry_text(seconds, &text) ||
        (text && locate(seconds, word_history(span_of(text), &out->seconds, e.file->err))) ||
        (whole && entry_number(entry_get(e, "ends_after"), &out->ends_after)))
        return e.file->err->code;
    if (!(out->ends_after >= 1 && out->ends_after <= 1e7))
        return entry_fail(entry_get(e, "ends_after"), "must be from 1 to 10000000 seconds");
    return whole ? read_history_topics(entry_get(e, "topics"), out) : OK;
}

static status check_version(entry e)
{
    double version = 1;
    status code = entry_number(e, &version);
    return code == OK && version != 1 ? entry_fail(e, "must be 1 for this rosgate") : code;
}

status config_file_read(const char *path, arena *memory, config_file *out, error *err)
{
    yaml_file file = {.path = path, .memory = memory, .err = err};
    entry root;
    status code = yaml_file_open(&file, &root);
    if (code != OK)
        return code;
    /* A file that was cut short or never saved must not pass for a policy. */
    if (!root.node)
        code = error_set(err, ERR_INPUT,
                         "%s:1: the file is empty, so it guards nothing. Write the settings into "
                         "it, or leave out --config",
                         path);
    else if (check_version(entry_get(root, "version")) || read_section(root, top_keys, &out->top) ||
             read_types(entry_get(root, "types"), out) ||
             read_budget(entry_get(root, "max_output"), &out->max_output) ||
             read_max_wait(entry_get(root, "max_wait"), &out->max_wait) ||
             entry_path(entry_get(root, "recordings"), &out->recordings) ||
             read_max_recording(entry_get(root, "max_recording_mb"), &out->max_recording) ||
             read_history(entry_get(root, "history"), &out->history) ||
             entry_switch(entry_get(root, "verbose"), &out->verbose) ||
             read_robots(entry_get(root, "robots"), out))
        code = err->code;
    yaml_file_close(&file);
    return code;
}
