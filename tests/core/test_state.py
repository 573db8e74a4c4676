import json
import subprocess
import sys
import zipfile

import numpy as np
import pytest

from driftopt import InputError
from driftopt.core.state import read_state, write_state


@pytest.fixture
def path(tmp_path):
    write_state(tmp_path / "run", "tracker", {"X": np.arange(6.0).reshape(3, 2), "big": 2**100})
    return tmp_path / "run"


def rewrite(path, change, compression=zipfile.ZIP_STORED):
    with zipfile.ZipFile(path) as archive:
        head, blob = json.loads(archive.read("state.json")), archive.read("arrays.bin")
    change(head)
    with zipfile.ZipFile(path, "w", compression) as archive:
        archive.writestr("state.json", json.dumps(head))
        archive.writestr("arrays.bin", blob)


def test_a_tree_comes_back_whole(path):
    tree = read_state(path, "tracker")
    assert tree["X"].tolist() == [[0, 1], [2, 3], [4, 5]]
    assert tree["big"] == 2**100


def test_every_truncation_and_flipped_byte_is_refused_or_harmless(path):
    whole = path.read_bytes()
    for cut in range(2, len(whole), 7):
        path.write_bytes(whole[:cut])
        with pytest.raises(InputError, match="truncated or damaged"):
            read_state(path, "tracker")
    for place in range(len(whole)):
        path.write_bytes(whole[:place] + bytes([whole[place] ^ 0x55]) + whole[place + 1 :])
        try:
            assert read_state(path, "tracker")["X"].sum() == 15
        except InputError as error:
            assert str(path) in str(error)


def test_other_files_are_named_for_what_they_are(path, tmp_path):
    with pytest.raises(InputError, match="saved tracker, not a saved advisor"):
        read_state(path, "advisor")
    with pytest.raises(InputError, match="No such file"):
        read_state(tmp_path / "absent", "tracker")
    np.savez(tmp_path / "other.npz", a=np.ones(2))
    (tmp_path / "text").write_text("a,b\n1,2\n")
    for name in ("other.npz", "text"):
        with pytest.raises(InputError, match="not a driftopt state file"):
            read_state(tmp_path / name, "tracker")
    rewrite(path, lambda head: head.update(format=99))
    with pytest.raises(InputError, match="Upgrade driftopt"):
        read_state(path, "tracker")


@pytest.mark.parametrize("array", [["<f8", [10**6, 10**6], 0], ["|O", [3], 0], ["<f8", [-1], 0]])
def test_declared_sizes_and_types_are_not_believed(path, array):
    rewrite(path, lambda head: head["state"].update(X={"$array": array}))
    with pytest.raises(InputError, match="does not hold"):
        read_state(path, "tracker")


def test_a_compressed_file_is_not_unpacked(path):
    rewrite(path, lambda head: None, zipfile.ZIP_DEFLATED)
    with pytest.raises(InputError, match="compressed"):
        read_state(path, "tracker")


def test_a_process_killed_while_saving_leaves_the_previous_file(path):
    code = (
        "import os, sys, zipfile, numpy; from driftopt.core.state import write_state;"
        "zipfile.ZipFile.close = lambda self: (self.fp.flush(), os._exit(9));"
        "write_state(sys.argv[1], 'tracker', {'X': numpy.ones(10**5)})"
    )
    assert subprocess.run([sys.executable, "-c", code, path]).returncode == 9
    assert read_state(path, "tracker")["X"].sum() == 15


def test_what_cannot_be_saved_leaves_the_previous_file(path):
    with pytest.raises(InputError, match="holds numbers, text and arrays"):
        write_state(path, "tracker", {"model": object()})
    assert read_state(path, "tracker")["X"].sum() == 15
    assert [each.name for each in path.parent.iterdir()] == ["run"]
