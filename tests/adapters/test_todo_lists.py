"""The two forms of a todo list."""

from _core.adapters.kit.todo_lists import from_checklist, from_entries


def test_a_checklist_keeps_neither_line_ends_nor_links():
    text = "# Plan\r\n- [x] write it\r\n  * [ ] test it\r\n- `[/]` ship it\r\n- [x](https://example.com)\r\n- [ ] \r\n"
    assert from_checklist(text) == (("write it", True), ("test it", False), ("ship it", False))


def test_entries_take_the_first_text_and_leave_out_what_was_cancelled():
    entries = [{"a": "", "b": "one", "status": "Done"}, {"a": "two", "status": "cancelled"}, {"a": "three"}, 4]
    assert from_entries(entries, ("a", "b"), "done") == (("one", True), ("three", False))
