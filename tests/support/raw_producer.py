"""Writes what the Python client refuses to: a timestamp of 0, and a header name not in UTF-8."""

import socket
import struct


def produce_raw(address, topic, records):
    """Each record is a value, a timestamp and a header's name, and goes to partition 0."""
    host, port = address.split(":")
    with socket.create_connection((host, int(port)), timeout=30) as connection:
        for record in records:
            batch = _batch(*record)
            header = struct.pack(">hhih", 0, 3, 1, -1)  # Produce, version 3
            request = header + struct.pack(">hhiih", -1, -1, 10_000, 1, len(topic)) + topic.encode()
            request += struct.pack(">iii", 1, 0, len(batch)) + batch
            connection.sendall(struct.pack(">i", len(request)) + request)
            reply = connection.recv(1000)
            (error_code,) = struct.unpack_from(">h", reply, 22 + len(topic))
            assert error_code == 0


def _batch(value, timestamp, header_name):
    def sized(data):
        assert len(data) < 64, "a longer one needs a second byte of length"
        return bytes([2 * len(data)]) + data

    no_key, one_header = b"\x01", b"\x02"
    record = sized(
        b"\0\0\0" + no_key + sized(value) + one_header + sized(header_name) + sized(b"1")
    )
    checked = struct.pack(">hiqqqhii", 0, 0, timestamp, timestamp, -1, -1, -1, 1) + record
    rest = struct.pack(">ibI", -1, 2, _crc32c(checked)) + checked
    return struct.pack(">qi", 0, len(rest)) + rest


def _crc32c(data):
    remainder = 0xFFFFFFFF
    for byte in data:
        remainder ^= byte
        for _ in range(8):
            remainder = remainder >> 1 ^ 0x82F63B78 * (remainder & 1)
    return remainder ^ 0xFFFFFFFF
