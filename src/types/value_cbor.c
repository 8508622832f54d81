/* Reads rosbridge's CBOR in place: definite lengths, text keys, and RFC 8746 typed arrays. */
#include "types/value_formats.h"

#include <cbor.h>

/* One item's head. Its value stays VALUE_NONE for what rosbridge never sends. */
typedef struct head {
    value *value;
    bool tagged;
    uint64_t tag;
} head;

static value *set_kind(void *context, value_kind kind)
{
    value *v = ((head *)context)->value;
    v->kind = kind;
    return v;
}

static void on_uint64(void *context, uint64_t n)
{
    set_kind(context, n > INT64_MAX ? VALUE_UINT : VALUE_INT)->as.natural = n;
}

static void on_uint32(void *context, uint32_t n)
{
    on_uint64(context, n);
}

static void on_uint16(void *context, uint16_t n)
{
    on_uint64(context, n);
}

static void on_uint8(void *context, uint8_t n)
{
    on_uint64(context, n);
}

static void on_double(void *context, double real)
{
    set_kind(context, VALUE_FLOAT)->as.real = real;
}

static void on_float(void *context, float real)
{
    on_double(context, real);
}

static void on_negative64(void *context, uint64_t n)
{
    if (n > INT64_MAX)
        on_double(context, -1 - (double)n);
    else
        set_kind(context, VALUE_INT)->as.integer = -1 - (int64_t)n;
}

static void on_negative32(void *context, uint32_t n)
{
    on_negative64(context, n);
}

static void on_negative16(void *context, uint16_t n)
{
    on_negative64(context, n);
}

static void on_negative8(void *context, uint8_t n)
{
    on_negative64(context, n);
}

static void on_string(void *context, cbor_data data, uint64_t size)
{
    value *v = set_kind(context, VALUE_STRING);
    v->at = (const char *)data;
    v->as.count = size;
}

static void on_bytes(void *context, cbor_data data, uint64_t size)
{
    on_string(context, data, size);
    set_kind(context, VALUE_BYTES)->packed = ROS_UINT8;
}

static void on_array(void *context, uint64_t count)
{
    set_kind(context, VALUE_ARRAY)->as.count = count;
}

static void on_map(void *context, uint64_t count)
{
    set_kind(context, VALUE_OBJECT)->as.count = count;
}

static void on_tag(void *context, uint64_t tag)
{
    head *h = context;
    h->tagged = true;
    h->tag = tag;
}

static void on_null(void *context)
{
    set_kind(context, VALUE_NULL);
}

static void on_bool(void *context, bool truth)
{
    set_kind(context, VALUE_BOOL)->as.integer = truth;
}

static void on_indefinite(void *context)
{
    set_kind(context, VALUE_NONE);
}

static const struct cbor_callbacks callbacks = {
    .uint8 = on_uint8,
    .uint16 = on_uint16,
    .uint32 = on_uint32,
    .uint64 = on_uint64,
    .negint8 = on_negative8,
    .negint16 = on_negative16,
    .negint32 = on_negative32,
    .negint64 = on_negative64,
    .byte_string = on_bytes,
    .string = on_string,
    .array_start = on_array,
    .map_start = on_map,
    .tag = on_tag,
    .float2 = on_float,
    .float4 = on_float,
    .float8 = on_double,
    .undefined = on_null,
    .null = on_null,
    .boolean = on_bool,
    .byte_string_start = on_indefinite,
    .string_start = on_indefinite,
    .indef_array_start = on_indefinite,
    .indef_map_start = on_indefinite,
    .indef_break = on_indefinite,
};

/* Turns tagged bytes into an array. The tag's bits are 010, float, signed, little-endian, size. */
static bool apply_tag(value *v, uint64_t tag)
{
    static const uint8_t kinds[3][4] = {{ROS_UINT8, ROS_UINT16, ROS_UINT32, ROS_UINT64},
                                        {ROS_INT8, ROS_INT16, ROS_INT32, ROS_INT64},
                                        {0, ROS_FLOAT32, ROS_FLOAT64, 0}};
    if (v->kind != VALUE_BYTES || tag < 64 || tag > 87)
        return false;
    v->packed = kinds[tag >> 3 & 3][tag & 3];
    size_t size = ros_kind_size(v->packed);
    if (!size || v->as.count % size)
        return false;
    v->kind = v->packed == ROS_UINT8 ? VALUE_BYTES : VALUE_ARRAY;
    v->flags = tag & 4 ? 0 : FLAG_BIG_ENDIAN;
    v->as.count /= size;
    return true;
}

static const char *decode(head *h, const char **at, const char *end)
{
    struct cbor_decoder_result result =
        cbor_stream_decode((cbor_data)*at, (size_t)(end - *at), &callbacks, h);
    *at += result.read;
    if (result.status == CBOR_DECODER_FINISHED)
        return NULL;
    return result.status == CBOR_DECODER_NEDATA ? "it is cut short" : "a code is not known";
}

/* Reads the value at `at`, but not the items inside it. Returns what is wrong, or NULL. */
static const char *read_value(value *v, const char *at, const char *end)
{
    *v = (value){.format = FORMAT_CBOR, .origin = at, .end = end};
    head h = {.value = v};
    const char *fault = decode(&h, &at, end);
    if (!fault && h.tagged && !(fault = decode(&h, &at, end)) && !apply_tag(v, h.tag))
        fault = "a tag is not that of a whole typed array";
    if (!fault && v->kind == VALUE_NONE)
        fault = "a length is indefinite";
    if (!v->at)
        v->at = at;
    return fault;
}

/* Moves *at past v, checking what is inside. Returns what is wrong there, or NULL. */
static const char *pass(const value *v, const char **at, int depth)
{
    _Static_assert(VALUE_DEPTH_MAX == 64, "the text below names the limit");
    *at = v->at;
    if (v->packed || v->kind == VALUE_STRING) {
        *at += v->as.count * (v->packed ? ros_kind_size(v->packed) : 1);
        return NULL;
    }
    if (v->kind < VALUE_BYTES)
        return NULL;
    if (depth >= VALUE_DEPTH_MAX)
        return "it is nested deeper than 64 levels";
    if (v->as.count > (size_t)(v->end - v->at))
        return "a count runs past the end";
    bool is_map = v->kind == VALUE_OBJECT;
    const char *fault = NULL;
    for (size_t i = 0; !fault && i < v->as.count << is_map; i++) {
        value item;
        fault = read_value(&item, *at, v->end);
        if (!fault && is_map && i % 2 == 0 && item.kind != VALUE_STRING)
            fault = "a key is not text";
        if (!fault)
            fault = pass(&item, at, depth + 1);
    }
    return fault;
}

status cbor_data_open(message m, value *root, error *err)
{
    const char *at = m.bytes.data, *end = at + m.bytes.size;
    const char *fault = read_value(root, at, end);
    if (!fault)
        fault = pass(root, &at, 0);
    if (!fault && at < end)
        fault = "more follows the value";
    if (fault)
        return error_set(err, ERR_DATA, "the CBOR cannot be read at byte %zu: %s",
                         (size_t)(at - m.bytes.data), fault);
    return OK;
}

const char *cbor_data_after(const value *v)
{
    const char *at;
    pass(v, &at, 0);
    return at;
}

bool cbor_data_next(value_walk *walk)
{
    value *item = &walk->item;
    read_value(item, walk->taken ? cbor_data_after(item) : walk->parent.at, walk->parent.end);
    if (walk->parent.kind == VALUE_OBJECT) {
        walk->key = (span){item->at, item->as.count};
        read_value(item, item->at + item->as.count, walk->parent.end);
    }
    return true;
}
