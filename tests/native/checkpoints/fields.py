"""Editing a saved chain."""

import struct

import numpy as np

HEADER, FIELD = struct.Struct("<16sQQQ"), struct.Struct("<QQ")


def checksum(body):
    words, total = np.frombuffer(body + bytes(-len(body) % 8), "<u8").tolist(), 0
    for word in [*words, len(body)]:
        total = (total ^ word) * 0x9E3779B97F4A7C15 % 2**64
        total ^= total >> 29
    return total


def rewritten(chain, change):
    """With its fields, as a dictionary of bytes, put through a function."""
    (label, fingerprint, *_), at, fields = HEADER.unpack_from(chain), HEADER.size, {}
    while at < len(chain):
        length, size = FIELD.unpack_from(chain, at)
        at += FIELD.size + length + size
        fields[chain[at - size - length : at - size]] = chain[at - size : at]
    body = b"".join(FIELD.pack(len(name), len(value)) + name + value for name, value in change(fields).items())
    return HEADER.pack(label, fingerprint, HEADER.size + len(body), checksum(body)) + body
