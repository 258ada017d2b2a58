import pytest
from hypothesis import given
from hypothesis import strategies as st

from _core.containers.protobuf import Message, strings
from wire import encode

FIELDS = st.lists(st.tuples(st.integers(1, 2**29 - 1), st.integers(0, 2**64 - 1) | st.binary(max_size=200)), max_size=8)


def test_each_wire_type_is_read_from_known_bytes():
    message = Message(bytes.fromhex("089601 120774657374696e67 1a03089601 2501000000 290200000000000000"))
    assert message.fields == [(1, 150), (2, b"testing"), (3, b"\x08\x96\x01"), (4, 1), (5, 2)]
    assert (message.whole, message.text(2), message.integer(3, 1)) == (True, "testing", 150)


def test_a_path_goes_through_repeated_messages_and_the_last_value_wins():
    message = Message(encode((8, encode((1, "one"), (1, "二"))), (8, encode((1, "three"), (2, 0)))))
    assert message.blobs(8, 1) == [b"one", "二".encode(), b"three"]
    assert (message.text(8, 1), message.message(8).integer(2), len(message.messages(8))) == ("three", 0, 2)


def test_a_field_that_is_absent_or_of_another_type_is_empty():
    message = Message(encode((1, 7), (2, "words")))
    assert (message.text(1), message.integer(2), message.text(9, 9), message.message(1).fields) == ("", None, "", [])


@pytest.mark.parametrize("damage", [b"\x00\x00", b"\x0b", b"\x0f", b"\x12\x05ab", b"\x08" + b"\xff" * 11, b"\x0d\x01"])
def test_what_precedes_damage_is_kept(damage):
    message = Message(encode((1, "kept")) + damage)
    assert (message.fields, message.whole) == ([(1, b"kept")], False)


@given(FIELDS, st.data())
def test_a_message_cut_anywhere_invents_no_field(fields, data):
    raw = encode(*fields)
    assert Message(raw).fields == fields
    cut = raw[: data.draw(st.integers(0, len(raw)))]
    message = Message(cut)
    assert message.fields == fields[: len(message.fields)]
    assert message.whole == (encode(*message.fields) == cut)


def test_strings_finds_text_at_any_depth_and_leaves_out_binary():
    sentence = "a sentence so long that its length is a printable byte"
    raw = encode((1, "hi"), (2, encode((1, sentence))), (3, b"\xff\x00\xfe"), (4, encode((2, 5), (3, "\n购物车"))))
    assert list(strings(raw)) == ["hi", sentence, "\n购物车"]


def test_strings_survives_endless_nesting():
    raw = b"deep"
    for _ in range(2000):
        raw = encode((2, raw))
    assert list(strings(encode((1, "top")) + raw)) == ["top"]
