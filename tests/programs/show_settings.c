/* Takes rosgate's flags and variables, and prints the settings that come of them as JSON. */
#include "base/json_writer.h"
#include "cli/configure.h"

#include <stdio.h>

static void write_texts(buf *out, const char *key, const char *const *texts, size_t most)
{
    jw_array(out, key);
    for (size_t i = 0; texts && i < most && texts[i]; i++)
        jw_string(out, NULL, texts[i]);
    jw_end_array(out);
}

static void write_patterns(buf *out, const char *key, const patterns *kinds, size_t count)
{
    jw_array(out, key);
    for (const patterns *p = kinds; p < kinds + count; p++) {
        if (p->given)
            write_texts(out, NULL, p->items, p->count);
        else
            jw_null(out, NULL);
    }
    jw_end_array(out);
}

static void write_limits(buf *out, const char *key, speed_limits limits)
{
    jw_array(out, key);
    jw_double(out, NULL, limits.linear);
    jw_double(out, NULL, limits.angular);
    jw_double(out, NULL, limits.hold);
    jw_end_array(out);
}

static void write_robot(buf *out, const char *key, const robot_settings *one)
{
    jw_object(out, key);
    jw_string(out, "name", one->name);
    jw_string(out, "rosbridge", one->link.rosbridge);
    jw_string(out, "ca_file", one->link.ca_file);
    write_texts(out, "headers", one->link.headers, SIZE_MAX);
    jw_string(out, "zenoh", one->link.zenoh);
    jw_string(out, "zenoh_config", one->link.zenoh_config);
    jw_int(out, "domain", one->link.domain);
    jw_string(out, "namespace", one->link.ros_namespace);
    jw_string(out, "attachment", one->link.attachment);
    jw_bool(out, "readonly", one->policy.readonly);
    jw_bool(out, "cancel_on_exit", one->policy.cancel_on_exit);
    jw_double(out, "max_round_trip", one->policy.max_round_trip);
    jw_string(out, "audit_log", one->policy.audit_log);
    write_patterns(out, "allow", one->policy.allow, WRITE_KINDS);
    write_patterns(out, "deny", one->policy.deny, WRITE_KINDS);
    write_patterns(out, "confirm", one->policy.confirm, WRITE_KINDS);
    write_patterns(out, "stop_exclude", &one->policy.stop_exclude, 1);
    write_limits(out, "limits", one->policy.limits);
    jw_object(out, "topics");
    for (size_t i = 0; i < one->policy.topic_count; i++)
        write_limits(out, one->policy.topics[i].pattern, one->policy.topics[i].limits);
    jw_end_object(out);
    jw_end_object(out);
}

int main(int argc, char **argv)
{
    options o;
    arena memory = {0};
    settings s;
    error err;
    buf out = {0};
    bool failed = options_parse(argc, argv, &o, &err) || configure(&o, &memory, &s, &err);
    jw_object(&out, NULL);
    if (failed) {
        jw_string(&out, "error", err.text);
    } else {
        jw_array(&out, "robots");
        for (size_t i = 0; i < s.robot_count; i++)
            write_robot(&out, NULL, &s.robots[i]);
        jw_end_array(&out);
        write_robot(&out, "zenoh", &s.zenoh);
        write_texts(&out, "types", s.type_directories, SIZE_MAX);
        jw_uint(&out, "max_output", s.max_output);
        jw_double(&out, "max_wait", s.max_wait);
        jw_bool(&out, "verbose", s.verbose);
        jw_bool(&out, "shared", s.fixed_endpoints && s.leased_goals);
    }
    jw_end_object(&out);
    puts(buf_text(&out));
    buf_free(&out);
    arena_free(&memory);
    options_free(&o);
    return failed;
}
