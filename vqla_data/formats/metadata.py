"""Taking EXIF, XMP, comments, thumbnails and the like out of a picture's file, and leaving its pixels' bytes alone."""

import re
import struct

_JPEG_MARKER = re.compile(rb"\xff[^\x00\x01\xd0-\xd8\xff]")  # the others are data, or have no length
_JPEG_END, _SCAN, _JFIF, _ADOBE = 0xD9, 0xDA, 0xE0, 0xEE
_PNG_SIGNATURE = b"\x89PNG\r\n\x1a\n"
_PNG_KEPT = (b"IHDR", b"PLTE", b"tRNS", b"gAMA", b"cHRM", b"sRGB", b"sBIT", b"IDAT", b"IEND")
_WEBP_KEPT = (b"VP8X", b"VP8 ", b"VP8L", b"ALPH", b"ANIM", b"ANMF")
_WEBP_METADATA_FLAGS = 0x20 | 0x08 | 0x04  # colour profile, EXIF, XMP


def without_metadata(data: bytes) -> bytes | None:
    """A JPEG, PNG or WebP file with only what draws its picture. None for another format, or a file cut short."""
    if data.startswith(b"\xff\xd8"):
        return _jpeg(data)
    if data.startswith(_PNG_SIGNATURE):
        return _png(data)
    return _webp(data) if (data[:4], data[8:12]) == (b"RIFF", b"WEBP") else None


def _jpeg(data: bytes) -> bytes | None:
    kept, position, in_scan = [data[:2]], 2, False
    while found := _JPEG_MARKER.search(data, position):
        start, marker = found.start(), found[0][1]
        if in_scan:
            kept.append(data[position:start])
        if marker == _JPEG_END:  # cameras put further pictures, with their own EXIF, after it
            return b"".join([*kept, found[0]])
        position = start + 2 + max(int.from_bytes(data[start + 2 : start + 4]), 2)
        body, in_scan = data[start + 4 : position], marker == _SCAN
        # These two say how to read the colours.
        if marker == _JFIF and body.startswith(b"JFIF\0") and len(body) >= 14:
            kept.append(b"\xff\xe0\x00\x10" + body[:12] + b"\0\0")
        elif marker == _ADOBE and body.startswith(b"Adobe") and len(body) >= 12:
            kept.append(b"\xff\xee\x00\x0e" + body[:12])
        elif marker < _JFIF:  # from there on, markers are applications' and comments
            kept.append(data[start:position])
    return None


def _png(data: bytes) -> bytes | None:
    kept, position = [_PNG_SIGNATURE], len(_PNG_SIGNATURE)
    while position + 12 <= len(data):
        length, kind = struct.unpack_from(">I4s", data, position)
        if kind in _PNG_KEPT:
            kept.append(data[position : position + length + 12])
        if kind == b"IEND":
            return b"".join(kept)
        position += length + 12
    return None


def _webp(data: bytes) -> bytes | None:
    kept, position, end = bytearray(b"WEBP"), 12, 8 + int.from_bytes(data[4:8], "little")
    if end > len(data):
        return None
    while position + 8 <= end:
        kind, length = struct.unpack_from("<4sI", data, position)
        chunk = bytearray(data[position : (position := position + 8 + length + length % 2)])
        if kind == b"VP8X" and length:
            chunk[8] &= ~_WEBP_METADATA_FLAGS
        if kind in _WEBP_KEPT:
            kept += chunk
    return b"RIFF" + len(kept).to_bytes(4, "little") + kept
