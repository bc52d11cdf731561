"""The reference and the docstrings keep up with the public interface."""

import inspect
import re
from math import inf

import pytest
from typer.main import get_command

import leastloss
from benchmarks.environment import ROOT
from leastloss.cli import app

REFERENCE = (ROOT / "docs/reference.md").read_text("utf-8")
COMMANDS = get_command(app).commands
every_name = pytest.mark.parametrize("name", leastloss.__all__)


def rows_of(name):
    return " ".join(re.findall(rf"^\| \[?`{name}`.*", REFERENCE, re.MULTILINE))


def methods(name):
    """The public ones that leastloss wrote. Fitted attributes end in an underscore."""
    members = inspect.getmembers(getattr(leastloss, name))
    functions = {key: getattr(member, "fget", member) for key, member in members}
    return {
        key: function
        for key, function in functions.items()
        if inspect.isfunction(function)
        and function.__module__.startswith("leastloss")
        and key.strip("_") == key
    }


def flags(command):
    return {
        flag
        for option in command.params
        for flag in (*option.opts, *option.secondary_opts)
        if flag.startswith("-")
    }


@every_name
def test_a_public_name_and_its_methods_have_docstrings(name):
    assert getattr(leastloss, name).__doc__
    assert [key for key, method in methods(name).items() if not method.__doc__] == []


@every_name
def test_a_public_name_is_listed_with_its_methods(name):
    assert rows_of(name)
    assert [key for key in methods(name) if f"`{key}`" not in rows_of(name)] == []


@every_name
def test_the_listed_defaults_are_the_real_ones(name):
    for parameter, default in re.findall(r"`(\w+)=(.*?)`", rows_of(name)):
        real = inspect.signature(getattr(leastloss, name)).parameters[parameter].default
        assert real == eval(default, {"inf": inf}), parameter


@pytest.mark.parametrize("name", COMMANDS)
def test_a_commands_options_are_in_its_row_or_among_the_shared_ones(name):
    shared = REFERENCE.partition("### Shared options")[2].partition("\n#")[0]
    own, common = (set(re.findall(r"`(-[\w-]+)", text)) for text in (rows_of(name), shared))
    assert own <= flags(COMMANDS[name]) <= own | common


@pytest.mark.parametrize("name", COMMANDS)
def test_a_commands_help_has_an_example_made_of_its_own_options(name):
    example = COMMANDS[name].help.partition("Example:")[2].split()
    assert example[:2] == ["leastloss", name]
    assert {word for word in example if word.startswith("-")} <= flags(COMMANDS[name])


def test_every_link_leads_to_a_page_and_a_heading():
    for page, anchor in re.findall(r"\]\(([\w-]+\.md)#?(.*?)\)", REFERENCE):
        headings = re.findall(r"^#+ (.*)", (ROOT / "docs" / page).read_text("utf-8"), re.MULTILINE)
        assert anchor in ["", *(h.lower().replace("`", "").replace(" ", "-") for h in headings)]
