"""Writing protobuf messages for tests."""


def varint(value):
    return bytes([value]) if value < 0x80 else bytes([value & 0x7F | 0x80]) + varint(value >> 7)


def encode(*fields):
    """A message from (number, value) pairs. A value is an integer, text, or bytes such as another message."""
    raw = b""
    for number, value in fields:
        if isinstance(value, int):
            raw += varint(number << 3) + varint(value)
        else:
            body = value.encode() if isinstance(value, str) else value
            raw += varint(number << 3 | 2) + varint(len(body)) + body
    return raw
