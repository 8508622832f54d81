#include "observe/notes.h"

#include "base/json_writer.h"

void note_write(buf *out, note what, nanos wall)
{
    jw_object(out, NULL);
    jw_object(out, "stamp");
    jw_int(out, "sec", wall / SECOND);
    jw_int(out, "nanosec", wall % SECOND);
    jw_end_object(out);
    jw_int(out, "level", what.level);
    jw_string(out, "name", what.subject);
    jw_string(out, "msg", what.text);
    jw_string(out, "function", what.kind);
    jw_end_object(out);
}
