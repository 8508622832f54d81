#include "base/inherited.h"

#include <dirent.h>
#include <stdlib.h>
#include <unistd.h>

void inherited_files_close(int lowest)
{
    DIR *open_files = opendir("/proc/self/fd");
    for (const struct dirent *e; open_files && (e = readdir(open_files));) {
        int file = (int)strtol(e->d_name, NULL, 10);
        if (file >= lowest && file != dirfd(open_files))
            close(file);
    }
    if (open_files)
        closedir(open_files);
}
