"""get_camera_image: every encoding, pixel by pixel, and frames that lie."""

import base64
import io
import itertools
import struct
import zlib

import numpy as np
import PIL.Image
import pytest
from support.model import LATCHED
from support.zenoh_peer import eventually

RAW, COMPRESSED = "sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage"
COLOURS = np.array([[[220, 40, 30], [30, 200, 60]], [[40, 60, 210], [230, 220, 40]]], "uint8")
CARD = COLOURS.repeat(24, 0).repeat(32, 1)  # 64 x 48, in four quarters
RED, GREEN, BLUE, BLACK = (215, 40, 35), (70, 190, 85), (45, 65, 200), (0, 0, 0)
METRES = np.array([[1.0, 2.0], [3.0, 0]]).repeat(24, 0).repeat(32, 1)
one_link = pytest.mark.links("rmw_zenoh")


@pytest.fixture
def look(make_robot, start_rosgate):
    """Publishes a frame on a new topic, and calls the tool on it."""
    bot = make_robot()
    node, numbers, client = bot.node("/camera"), itertools.count(), start_rosgate(*bot.flags)

    def look(message, through=client, **arguments):
        topic = f"/frame{next(numbers)}"
        node.publisher(topic, RAW if "encoding" in message else COMPRESSED, message, qos=LATCHED)
        eventually(lambda: through.call("list_topics", match=topic)["topics"])
        return through.call("get_camera_image", topic=topic, timeout=30, **arguments)

    look.flags = bot.flags
    return look


def raw(encoding, pixels, padding=0, width=None):
    rows = np.frombuffer(pixels.tobytes(), "uint8").reshape(len(pixels), -1)
    rows = np.pad(rows, ((0, 0), (0, padding)), constant_values=0xEE)
    size = {"width": width or pixels.shape[1], "height": len(rows), "step": rows.shape[1]}
    big = int(pixels.dtype.byteorder == ">")
    return {"encoding": encoding, "is_bigendian": big, "data": rows.tobytes(), **size}


def saved(pixels, kind, **options):
    file = io.BytesIO()
    PIL.Image.fromarray(pixels).save(file, kind, **options)
    return file.getvalue()


def picture(result):
    assert not result.is_error, result
    (image,) = result.images
    opened = PIL.Image.open(io.BytesIO(image.data))
    assert image.mime_type == PIL.Image.MIME[opened.format] and len(image.data) <= 700_000
    assert opened.size == (result["picture"]["width"], result["picture"]["height"])
    return np.asarray(opened.convert("RGB")).astype(int)


def assert_quarters(result, expected, name=""):
    pixels = picture(result)
    height, width, _ = pixels.shape
    found = pixels[height // 4 :: height // 2, width // 4 :: width // 2][:2, :2]
    assert np.abs(found - np.reshape(expected, (2, 2, -1))).max() <= 8, (name, found.tolist())


def mosaic(pattern, card=CARD):
    cells = np.zeros(card.shape[:2], card.dtype)
    for index, letter in enumerate(pattern):
        y, x = divmod(index, 2)
        cells[y::2, x::2] = card[y::2, x::2, "rgb".index(letter)]
    return cells


def yuv():
    r, g, b = np.moveaxis(CARD / 255, 2, 0)
    y = 16 + 65.481 * r + 128.553 * g + 24.966 * b
    return y, 128 - 37.797 * r - 74.203 * g + 112 * b, 128 + 112 * r - 93.786 * g - 18.214 * b


def two_planes(encoding, padding=0):
    y, u, v = yuv()
    every = 1 if encoding == "nv24" else 2
    tints = np.stack((v, u) if encoding == "nv21" else (u, v), 2)[::every, ::every]
    frame = raw(encoding, y.round().astype("uint8"), padding)
    frame["data"] += raw(encoding, tints.round().astype("uint8"), padding * 2 // every)["data"]
    return frame


def yuv422(order):
    y, u, v = yuv()
    planes = {"y": y[:, ::2], "Y": y[:, 1::2], "u": u[:, ::2], "v": v[:, ::2]}
    return np.stack([planes[letter] for letter in order], 2).round().astype("uint8")


def rvl(values):
    def nibbles(number):
        while number > 7:
            yield number & 7 | 8
            number >>= 3
        yield number

    numbers, previous, at = [], 0, 0
    while at < len(values):
        zeros = len(list(itertools.takewhile(lambda value: not value, values[at:])))
        readings = list(itertools.takewhile(bool, values[at + zeros :]))
        numbers += [zeros, len(readings)]
        for reading in readings:
            change, previous = reading - previous, reading
            numbers.append(2 * change if change >= 0 else -2 * change - 1)
        at += zeros + len(readings)
    digits = "".join(f"{nibble:x}" for number in numbers for nibble in nibbles(number))
    words = [int(digits[i : i + 8].ljust(8, "0"), 16) for i in range(0, len(digits), 8)]
    return struct.pack(f"<{len(words)}I", *words)


def test_raw_and_compressed_frames_on_every_link(rosgate):
    result = rosgate.call("get_camera_image", topic="camera/image_raw", timeout=30)
    pixels = picture(result)
    assert (result["width"], result["height"], result["encoding"]) == (640, 480, "rgb8")
    assert result["size_bytes"] == 921_600 and "data_base64" not in result
    assert result["frame_id"] == "camera" and result["age_s"] >= 0
    assert np.abs(pixels[120, 480] - (191, 63, 128)).max() <= 4
    assert len(result.images[0].data) < 100_000

    result = rosgate.call("get_camera_image", topic="/camera/image_raw/compressed", timeout=30)
    assert "jpeg" in result["format"] and picture(result).shape == (48, 64, 3)
    assert result.images[0].data == base64.b64decode(result["data_base64"])


@one_link
def test_frames_of_two_planes_and_a_bayer_png(look):
    for encoding in ("nv12", "NV21", "nv24"):
        frame = two_planes(encoding.lower())
        whole_step = {**frame, "step": len(frame["data"]) // 48}
        for variant in (frame, two_planes(encoding.lower(), padding=8), whole_step):
            assert_quarters(look({**variant, "encoding": encoding}), COLOURS, encoding)
        assert "has only" in look({**frame, "data": frame["data"][:-1]})["error"]
    assert "cannot be" in look({**two_planes("nv12"), "height": 47})["error"]
    for name, cells in [
        ("bayer_grbg8", mosaic("grbg")),
        ("bayer_bggr16", mosaic("bggr") * np.uint16(257)),
    ]:
        result = look({"format": f"{name}; png compressed {name}", "data": saved(cells, "PNG")})
        assert_quarters(result, COLOURS / 230 * 255 if "16" in name else COLOURS, name)


def test_a_wrong_topic_is_explained(rosgate):
    result = rosgate.call("get_camera_image", topic="/scan")
    assert result.is_error and "LaserScan" in result["error"] and "/camera/thumb" in result["error"]
    result = rosgate.call("get_camera_image", topic="/camera/image_rwa", timeout=1)
    assert result["timed_out"] and not result.is_error and not result.images
    assert "/camera/image_rwa" in result["hint"]


@pytest.mark.links("rosbridge-2.7", "rmw_zenoh")
def test_colour_encodings_with_padded_rows(look):
    alpha = np.zeros((48, 64, 1), "uint8")
    frames = {
        "rgb8": CARD,
        "bgr8": CARD[..., ::-1],
        "rgba8": np.dstack([CARD, alpha]),
        "bgra8": np.dstack([CARD[..., ::-1], alpha]),
        "yuv422": yuv422("uyvY"),
        "yuv422_yuy2": yuv422("yuYv"),
        **{f"bayer_{order}8": mosaic(order) for order in ("rggb", "bggr", "gbrg", "grbg")},
    }
    for encoding, pixels in frames.items():
        for max_size in (64, 40):
            result = look(raw(encoding, pixels, padding=5, width=64), max_size=max_size)
            assert_quarters(result, COLOURS, encoding)
            assert np.abs(picture(result)[-1, -1] - COLOURS[1, 1]).max() <= 12, encoding
    assert_quarters(look(raw("mono8", CARD[..., 1], padding=3)), COLOURS[..., 1])


@one_link
@pytest.mark.parametrize("order", "<>")
def test_sixteen_bits_are_stretched_in_either_byte_order(look, order):
    thermal = (29000 + METRES * 100).astype(order + "u2")
    result = look(raw("mono16", thermal, padding=1))
    assert_quarters(result, [85, 170, 255, 0])
    assert (result["picture"]["black_value"], result["picture"]["white_value"]) == (29000, 29300)
    twelve_bits = (CARD.astype(int) * 16).astype(order + "u2")
    assert_quarters(look(raw("rgb16", twelve_bits)), COLOURS / 230 * 255)
    assert_quarters(look(raw("bayer_gbrg16", mosaic("gbrg", twelve_bits))), COLOURS / 230 * 255)


@pytest.mark.links("rosbridge-2.1", "rmw_zenoh")
def test_depth_in_every_form_has_the_same_colours_and_range(look):
    floats = METRES.copy()
    floats[24:, 32:] = np.resize([np.nan, np.inf, -np.inf, 0, -1], (24, 32))
    millimetres = (METRES * 1000).astype("uint16")
    inverse = np.where(METRES > 0, 6000 / np.maximum(METRES, 1) - 500, 0).astype("uint16")
    header, size = struct.pack("<iff", 0, 6000, -500), struct.pack("<II", 64, 48)
    packed = {
        "16UC1; compressedDepth": header + saved(millimetres, "PNG"),
        "32FC1; compressedDepth png": header + saved(inverse, "PNG"),
        "16UC1; compressedDepth rvl": header + size + rvl(millimetres.ravel().tolist()),
        "32FC1; compressedDepth rvl": header + size + rvl(inverse.ravel().tolist()),
        "16UC1; png compressed ": saved(millimetres, "PNG"),
    }
    frames = [{"format": name, "data": data} for name, data in packed.items()]
    frames += [raw("16UC1", millimetres.astype(order + "u2"), padding=3) for order in "<>"]
    frames += [raw("32FC1", floats.astype(order + "f4"), padding=1) for order in "<>"]
    for frame in frames:
        result = look(frame)
        assert_quarters(result, [RED, GREEN, BLUE, BLACK], result["format"])
        depth = result["depth"]
        assert (depth["min_m"], depth["max_m"], depth["valid_fraction"]) == (1, 3, 0.75)
        assert [depth["colors_m"][name] for name in ("red", "green", "blue")] == [1, 2, 3]
        assert depth["center_m"] is None


@one_link
def test_one_far_reading_does_not_flatten_the_depth_colours(look):
    metres = METRES.astype("float32")
    metres[0, 0] = 65
    result = look(raw("32FC1", metres))
    assert result["depth"]["max_m"] == 65 and result["depth"]["colors_m"]["blue"] < 3.1
    blind = look(raw("32FC1", np.zeros((8, 8), "float32")))
    assert blind["depth"]["min_m"] is None and picture(blind).max() == 0


@one_link
def test_files_that_fit_pass_untouched_and_others_are_scaled(look):
    large = COLOURS.repeat(1080, 0).repeat(1920, 1)
    for kind in ("JPEG", "PNG"):
        small = saved(CARD, kind)
        assert look({"format": kind.lower(), "data": small}).images[0].data == small
        result = look({"format": kind.lower(), "data": saved(large, kind, compress_level=1)})
        assert (result["width"], result["height"]) == (3840, 2160)
        assert picture(result).shape == (576, 1024, 3)
        assert_quarters(result, COLOURS, kind)
    stray = saved(CARD, "JPEG").replace(b"\xff\xda", b"\0\0\0\xff\xda", 1)  # as USB cameras do
    assert_quarters(look({"format": "jpeg", "data": stray}), COLOURS)
    assert "damaged JPEG" in look({"format": "jpeg", "data": stray[:-60]})["error"]


@one_link
def test_scaling_takes_the_mean_of_each_area(look):
    random = np.random.default_rng(5)
    for _ in range(12):
        width, height, max_size = (int(n) for n in random.integers([17, 1, 16], [700, 300, 200]))
        blobs = PIL.Image.fromarray(random.integers(60, 196, (3, 3, 3), "uint8"))
        smooth = blobs.resize((width, height), PIL.Image.BILINEAR)
        # Stripes of one pixel, which any sampling would turn into bands.
        stripes = np.arange(width)[:, None] % 2 * 80 - 40 if width > 8 * max_size else 0
        frame = raw("rgb8", (np.asarray(smooth).astype(int) + stripes).astype("uint8"))
        pixels = picture(look(frame, max_size=max_size))
        assert max(pixels.shape[:2]) == min(max_size, max(width, height))
        expected = np.asarray(smooth.resize(pixels.shape[1::-1], PIL.Image.BOX))
        assert np.abs(pixels - expected).mean() < 3.5, (width, height, max_size)


@one_link
def test_a_4k_frame_of_noise_stays_within_every_budget(look):
    noise = np.random.default_rng(4).integers(0, 256, (2160, 3840, 3), "uint8")
    for max_size in (1024, 2048):
        result = look(raw("rgb8", noise), max_size=max_size)
        assert len(result.text) < 1000 and abs(picture(result).mean() - 127.5) < 2
    heavy = saved(noise[:1000, :1000], "JPEG", quality=95)
    assert len(heavy) > 700_000 and picture(look({"format": "jpeg", "data": heavy})).size


@one_link
def test_the_original_bytes_come_when_small_or_asked_for(look, start_rosgate):
    tiny, vga = raw("rgb8", CARD[:30, :40]), raw("mono8", np.full((480, 640), 7, "uint8"))
    huge = raw("mono8", np.zeros((2049, 2048), "uint8"))
    assert base64.b64decode(look(tiny)["data_base64"]) == tiny["data"]
    assert "data_base64" not in look(vga)
    script = start_rosgate(*look.flags, "--max-output", "0")
    for how in ({"include_base64": True}, {"through": script}):
        result = look(vga, **how)
        assert base64.b64decode(result["data_base64"]) == vga["data"] and result.images
        result = look(huge, **how)
        assert result.is_error and "CompressedImage" in result["error"]
        assert (result["width"], result["encoding"]) == (2048, "mono8")
    assert look(huge, through=script, include_base64=False).images
    video = look({"format": "h264", "data": b"\0\0\0\1video"}, include_base64=True)
    assert not video.is_error and video["data_base64"] and "h264" in video["no_picture"]


def png_claiming(width, height):
    file = saved(CARD, "PNG")
    chunk = b"IHDR" + struct.pack(">II", width, height) + file[24:29]
    return file[:12] + chunk + struct.pack(">I", zlib.crc32(chunk)) + file[33:]


def jpeg_claiming(width, height):
    file = saved(CARD, "JPEG")
    at = file.index(b"\xff\xc0") + 5
    return file[:at] + struct.pack(">HH", height, width) + file[at + 4 :]


@one_link
def test_sizes_that_the_data_does_not_back_are_refused(look):
    good, depth = raw("rgb8", CARD), bytes(12)
    cases = [
        ({**good, "height": 49}, "has only 9216"),
        ({**good, "step": 191}, "step is 191"),
        ({**good, "step": 2**32 - 1}, "step"),
        ({**good, "width": 2**32 - 1, "height": 2**32 - 1}, "the limit"),
        ({**good, "width": 0}, "empty"),
        ({**good, "encoding": "32FC3"}, "'32FC3'"),
        ({**good, "encoding": "yuv422", "width": 3}, "cannot be"),
        ({**good, "encoding": "bayer_rggb8", "height": 1}, "cannot be"),
        ({"format": "jpeg", "data": jpeg_claiming(65000, 65000)}, "the limit"),
        ({"format": "jpeg", "data": jpeg_claiming(6000, 6000)}, "has only"),
        ({"format": "jpeg", "data": jpeg_claiming(320, 240)}, "damaged JPEG"),
        ({"format": "jpeg", "data": saved(CARD, "JPEG")[:-60]}, "damaged JPEG"),
        ({"format": "jpeg", "data": b"\xff\xd8\xff\xd9"}, "damaged JPEG"),
        ({"format": "jpeg", "data": b""}, "not JPEG"),
        ({"format": "png", "data": png_claiming(7000, 7000)}, "has only"),
        ({"format": "png", "data": png_claiming(64, 100)}, "damaged PNG"),
        ({"format": "16UC1; compressedDepth", "data": depth}, "too few"),
        ({"format": "16UC1; compressedDepth", "data": depth + saved(CARD, "PNG")}, "16-bit"),
        ({"format": "16UC1; compressedDepth rvl", "data": depth + b"\x40\0\0\0" * 9}, "RVL"),
    ]
    for frame, cause in cases:
        result = look(frame)
        assert result.is_error and cause in result["error"] and not result.images, result


@one_link
def test_damaged_files_give_a_picture_or_an_error(look):
    random = np.random.default_rng(6)
    packed = bytes(12) + struct.pack("<II", 64, 48) + rvl(CARD[..., 0].ravel().tolist())
    files = [("jpeg", saved(CARD, "JPEG", progressive=True)), ("png", saved(CARD, "PNG"))]
    for name, file in [*files, ("16UC1; compressedDepth rvl", packed)] * 12:
        data = np.frombuffer(file, "uint8").copy()
        data[random.integers(2, len(data), 3)] = random.integers(0, 256, 3)
        result = look({"format": name, "data": data.tobytes()})
        assert result.is_error != bool(result.images)
