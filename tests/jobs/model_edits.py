"""Taking a model file apart, and putting it together with a change."""

import io
import json
import zipfile

ODD_VALUES = [None, True, 0, -1, 10**30, 1e308, "", "area", "0.npy", [], [0], [[]], {}]


def members(content):
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def repacked(content, changes, compression=zipfile.ZIP_STORED):
    with zipfile.ZipFile(output := io.BytesIO(), "w", compression) as archive:
        for name, member in (members(content) | changes).items():
            archive.writestr(name, json.dumps(member) if isinstance(member, dict) else member)
    return output.getvalue()


def document(content):
    return json.loads(members(content)["model.json"])


def places(tree, most=3):
    """Each container in a JSON document with each of its keys."""
    if isinstance(tree, dict | list):
        for key in tree if isinstance(tree, dict) else range(len(tree))[:most]:
            yield tree, key
            yield from places(tree[key], most)


def edited(content, part, rng):
    """With an odd value somewhere in one part of its document."""
    tree = document(content)
    container, key = rng.choice(list(places(tree[part])))
    container[key] = rng.choice(ODD_VALUES)
    return repacked(content, {"model.json": tree})
