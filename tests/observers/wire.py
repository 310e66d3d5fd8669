"""Bytes of the wire format, for what no command sends."""

import struct


def varint(number):
    return bytes([number]) if number < 0x80 else bytes([number & 0x7F | 0x80]) + varint(number >> 7)


def prefixed(content):
    """Hex or bytes behind their length, as a frame, a record or a text is."""
    content = bytes.fromhex(content) if isinstance(content, str) else content
    return varint(len(content)) + content


def hello(number, name, is_transit=False, max_frame=1 << 16):
    """It offers no feature, wants no demand, and may be silent for an hour."""
    sender = struct.pack("<Q", number) + bytes([1, 1, is_transit, 0]) + varint(3_600_000) + b"\0"
    limits = b"".join(map(varint, [max_frame, 1 << 16, 1 << 16, 100, 10_000, 32, 3]))
    return prefixed(b"\0RBCA\1\1\0\0" + sender + limits + prefixed(name.encode()))


SYNC = prefixed("09 01")
