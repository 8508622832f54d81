#include "link/identity.h"

#include "base/text.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/random.h>
#include <unistd.h>

static char node_name[NODE_NAME_SIZE];

static void choose_name(void)
{
    uint32_t tag = 0;
    if (getrandom(&tag, sizeof tag, 0) != sizeof tag)
        tag = (uint32_t)getpid();
    if (!*node_name)
        snprintf(node_name, sizeof node_name, "/rosgate_%08" PRIx32, tag);
}

const char *link_node_name(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, choose_name);
    return node_name;
}

void link_adopt_node_name(const char *name)
{
    text_copy(node_name, sizeof node_name, span_of(name));
}
