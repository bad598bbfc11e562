"""Intact images of many kinds, and seeded ways to damage them."""

import io
import random
import struct
import zlib

from PIL import Image, PngImagePlugin


def encoded(form, mode="RGB", size=(40, 30), **options):
    noise = Image.frombytes("RGB", size, random.Random(0).randbytes(3 * size[0] * size[1]))
    if options.get("save_all"):
        options["append_images"] = [noise.rotate(180).convert(mode)]
    file = io.BytesIO()
    (noise.convert("L") if mode == "I;16" else noise).convert(mode).save(file, form, **options)
    return file.getvalue()


def chunk(name, body):
    return struct.pack(">I", len(body)) + name + body + struct.pack(">I", zlib.crc32(name + body))


def png(width, height, rows, interlace=0, parts=1):
    """In grey. `rows` have their filter bytes."""
    stream, header = zlib.compress(rows), struct.pack(">2I5B", width, height, 8, 0, 0, 0, interlace)
    size = -(-len(stream) // parts)
    pixels = b"".join(chunk(b"IDAT", stream[at : at + size]) for at in range(0, len(stream), size))
    return b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", header) + pixels + chunk(b"IEND", b"")


def intact():
    note, exif = PngImagePlugin.PngInfo(), Image.Exif()
    note.add_text("note", "x" * 300)
    exif[0x0112] = 6
    return {
        **{f"jpeg {mode}": encoded("JPEG", mode) for mode in ("L", "RGB", "CMYK")},
        "jpeg progressive": encoded("JPEG", progressive=True),
        "jpeg restarts": encoded("JPEG", restart_marker_blocks=2, subsampling=0),
        "jpeg metadata": encoded("JPEG", exif=exif, icc_profile=b"x" * 200, comment=b"\xff\xd9" * 50),
        **{f"png {mode}": encoded("PNG", mode, (9, 7)) for mode in ("1", "L", "LA", "P", "RGBA", "I;16")},
        "png text": encoded("PNG", size=(9, 7), pnginfo=note, transparency=(0, 0, 0)),
        "png animated": encoded("PNG", size=(9, 7), save_all=True),
        "png interlaced": png(3, 3, bytes(15), interlace=1),
        "png in parts": png(8, 8, bytes(random.Random(0).choices(range(5), k=72)), parts=12),
        "png long": png(1_000_001, 1, bytes(1_000_002)),
        **{f"bmp {mode}": encoded("BMP", mode, (5, 3)) for mode in ("1", "L", "RGB", "RGBA")},
        "gif": encoded("GIF"),
        "gif small": encoded("GIF", "1", (9, 7)),
        "gif animated": encoded("GIF", size=(9, 7), save_all=True),
        "webp": encoded("WebP"),
        "webp lossless": encoded("WebP", "RGBA", (9, 7), lossless=True),
        "webp animated": encoded("WebP", size=(9, 7), save_all=True),
        **{form.lower(): encoded(form) for form in ("TIFF", "PPM", "JPEG2000", "AVIF")},
    }


def damaged(data, draw):
    """Cut, zeroed, lengthened, with a hole, or with other bytes."""
    at = draw.choice([draw.randrange(len(data)), draw.randrange(min(len(data), 200)), len(data) - draw.randint(1, 16)])
    size = draw.choice([1, 1, 2, 30])
    result = draw.choice(
        [
            data[:at],
            data[:at].ljust(len(data), b"\0"),
            data + draw.randbytes(size),
            data[:at] + data[at + size :],
            data[:at] + draw.randbytes(size) + data[at:],
            data[:at] + draw.randbytes(size) + data[at + size :],
            data[:at] + bytes([data[at] ^ 1 << draw.randrange(8)]) + data[at + 1 :],
            data[:at] + bytes([0xFF, draw.randrange(0xC0, 0x100)]) + data[at + 2 :],
        ]
    )
    return _with_right_checksums(result) if data.startswith(b"\x89PNG") and draw.random() < 0.5 else result


def _with_right_checksums(data):
    parts, at = [data[:8]], 8
    while (end := at + 12 + int.from_bytes(data[at : at + 4])) <= len(data):
        parts.append(chunk(data[at + 4 : at + 8], data[at + 8 : end - 4]))
        at = end
    return b"".join([*parts, data[at:]])
