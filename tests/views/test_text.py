import pytest

from leastloss.views.text import plain, shortened


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("\x1b]0;title\x07", r"\x1b]0;title\x07"),
        ("\x9b2J\x00", r"\x9b2J\x00"),
        ("price\u202e01", r"price\u202e01"),
        ("caf\udce9.csv", r"caf\udce9.csv"),
        ("floor\r\narea", "floor area"),
    ],
)
def test_control_characters_are_made_visible_and_harmless(text, expected):
    assert plain(text) == expected


def test_ordinary_text_is_unchanged():
    text = "Größe 価格 [red] <b> C:\\data $x^$"
    assert plain(text) == text


def test_a_shortened_label_keeps_both_ends():
    assert shortened("neighborhood: Edwards", 15) == "neighbo…Edwards"
    assert shortened("price", 5) == "price"
