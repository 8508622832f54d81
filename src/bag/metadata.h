/* Private to bag/. rosbag2's metadata.yaml, and the YAML in which it keeps QoS. */
#pragma once

#include "base/clock.h"
#include "ros/graph.h"

#define METADATA_NAME "metadata.yaml"

/* Appends profiles with their policies as numbers, which every distribution reads. */
void qos_write_yaml(buf *out, const qos *offered, size_t count);

/* Appends a qos to `offered` for each profile, whether its policies are numbers or words. */
void qos_read_yaml(buf *offered, span yaml);

typedef struct metadata_topic {
    const char *name, *type_name, *hash, *encoding, *qos_yaml;
    uint64_t count;
} metadata_topic;

/* Appends what stands under `rosbag2_bagfile_information`, indented, for a bag of one MCAP file. */
void metadata_write(buf *out, const char *file, nanos start, nanos end,
                    const metadata_topic *topics, size_t count);

typedef struct metadata {
    buf files;       /* their names, without folders: terminated, end to end */
    char distro[32]; /* "" if it is not given */
    buf topics;      /* their names, in the same form as the files */
    buf counts;      /* a uint64_t for each topic */
} metadata;

/* Reads a metadata.yaml. False if it is missing, is not YAML or lists no file. */
bool metadata_read(const char *path, metadata *out);

/* Frees what m holds. */
void metadata_free(metadata *m);
