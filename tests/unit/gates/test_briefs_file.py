"""Briefs as spreadsheets save them."""

import csv
import io
import json
import unicodedata

import pytest

from pytest_spike.core.errors import Refusal
from pytest_spike.gates.briefs_file import read_briefs

ENGLISH = [["Name", "Brief", "Genre"], ["café", 'A "café", with\ntwo lines; déjà vu', "Puzzle"], ["b", "B", "puzzle"]]
CHINESE = [["name", "brief", "类型"], ["贪吃蛇", "做一个贪吃蛇游戏，用方向键控制。", "休闲"], ["b", "打砖块", "休闲"]]


def saved(rows, separator=",", ending="\r\n"):
    text = io.StringIO()
    csv.writer(text, delimiter=separator, lineterminator=ending).writerows(rows)
    return text.getvalue()


@pytest.fixture
def read(tmp_path):
    def read(content, name="briefs.csv"):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_briefs(tmp_path / name)

    return read


@pytest.mark.parametrize("separator", ",;\t")
@pytest.mark.parametrize(
    ("rows", "encoding"),
    [(ENGLISH, each) for each in ("utf-8", "utf-8-sig", "utf-16", "cp1252")]
    + [(CHINESE, each) for each in ("utf-8", "utf-8-sig", "utf-16", "gbk")],
)
def test_any_usual_separator_and_encoding_under_a_title_and_among_empty_rows(read, rows, encoding, separator):
    untidy = [["Requests, May", "", ""], [], rows[0], rows[1], ["", "", ""], rows[2]]
    first, second = read(saved(untidy, separator).encode(encoding)).values()
    assert [first.name, first.text, *first.tags.values()] == rows[1]
    assert list(first.tags) == [rows[0][2].lower()] and second.tags == first.tags


def test_json_lines_and_decomposed_letters_give_the_same_briefs(read):
    lines = (json.dumps(dict(zip(ENGLISH[0], row, strict=True))) for row in ENGLISH[1:])
    clean = read(saved(ENGLISH))
    assert read("\n".join(lines), "briefs.jsonl") == clean == read(unicodedata.normalize("NFD", saved(ENGLISH)))


def test_a_brief_without_a_name_keeps_its_own_when_rows_are_added(read):
    assert list(read("brief\nOne\n")) == list(read("brief\nTwo\nOne\n"))[1:]


@pytest.mark.parametrize(
    ("content", "told"),
    [
        ("name,brief\na,One\n\nA,Two\n", "row 4 has the name A, as row 2 has"),
        ("name,request\na,One\n", "no column brief: row 1"),
        ("name,brief\na,\n", "row 2 has no brief"),
        ("name,brief\na,One, two\n", "row 2 has more cells"),
        ("brief,goal\nOne,fun\n", "row 2"),
        ('brief\n"One\n', "row 2 cannot be read"),
        ("brief\n", "no rows"),
        (b"PK\x03\x04\x14\x00", "export it as CSV"),
    ],
)
def test_a_fault_is_refused_with_its_row(read, content, told):
    with pytest.raises(Refusal, match=told):
        read(content)
