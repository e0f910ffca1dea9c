import json
import shutil

import pytest

from storyend.storage.atomic import replacing
from tests import toys


def flip_last_byte(content):
    return content[:-1] + bytes([content[-1] ^ 1])


def edited(**changes):
    return lambda content: json.dumps(json.loads(content) | changes).encode()


@pytest.mark.parametrize(
    ("file", "damage", "cause"),
    [
        ("model.safetensors", lambda content: content[: len(content) // 2], "model.safetensors"),
        ("model.safetensors", flip_last_byte, "checksum"),
        ("model.safetensors", None, "model.safetensors"),
        ("vocabulary.json", lambda content: b'["a"]', "damaged"),
        ("vocabulary.json", lambda content: b"7", "vocabulary.json"),
        ("config.json", lambda content: content[:20], "config.json"),
        ("config.json", None, "no checkpoint"),
        ("config.json", edited(format=99), "Upgrade storyend"),
        ("config.json", edited(config={"width": "wide"}), "config.json"),
        ("config.json", edited(config={}), "damaged"),
        ("record.json", lambda content: b"", "record.json"),
    ],
)
def test_a_damaged_checkpoint_is_refused(tmp_path, tiny_writer, cli, file, damage, cause):
    path = shutil.copytree(tiny_writer, tmp_path / "copy") / file
    path.unlink() if damage is None else path.write_bytes(damage(path.read_bytes()))
    assert cli("write", toys.MARA, "--model", tmp_path / "copy", "--output", tmp_path / "out.txt").refuses(cause)
    assert [found.name for found in tmp_path.iterdir()] == ["copy"]


def test_a_failed_write_leaves_the_old_file(tmp_path):
    (tmp_path / "f").write_text("old")

    def fail():
        with replacing(tmp_path / "f") as draft:
            draft.write_text("half")
            raise OSError("the disk is full")

    with pytest.raises(OSError, match="full"):
        fail()
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("f", "old")]
