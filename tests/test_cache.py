"""A disk cache in any state costs time, and never a result."""

import errno
import os
import stat
from pathlib import Path

import pytest

import ndx as nd
from ndx import settings
from ndx.engine import cache
from ndx.kernels import loader, target
from tests import isolated
from tests.fuzz.limits import forget_plans


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setattr(settings, "cache_dir", str(tmp_path / "kernels"))
    return tmp_path / "kernels"


@pytest.fixture
def compiles_afresh(folder, compiled, monkeypatch):
    """Runs one kernel as a new process would, and gives the number of compiles that it took."""

    def run():
        monkeypatch.setattr(loader, "_addresses", {})
        forget_plans()
        with nd.profile() as profile:
            assert (-nd.arange(3)).tolist() == [0, -1, -2]
        return profile.compiles

    loader.driver()
    nd.clear_cache()
    return run


def flip_a_bit(entry):
    data = bytearray(entry.read_bytes())
    data[len(data) // 2] ^= 1
    entry.write_bytes(data)


def swap_for_another_entry(entry):
    cache.store("other", b"other code")
    (other,) = set(entry.parent.iterdir()) - {entry}
    other.replace(entry)


DAMAGE = {
    "empty": lambda entry: entry.write_bytes(b""),
    "truncated": lambda entry: entry.write_bytes(entry.read_bytes()[:-1]),
    "corrupt": flip_a_bit,
    "swapped": swap_for_another_entry,
    "a folder": lambda entry: entry.unlink() or entry.mkdir(),
    "entry open to all": lambda entry: entry.chmod(0o602),
    "entry open to its group": lambda entry: entry.chmod(0o620),
    "folder open to all": lambda entry: entry.parent.chmod(0o777),
}


@pytest.mark.parametrize("name", DAMAGE)
def test_a_damaged_or_unsafe_entry_is_not_loaded(folder, name):
    cache.store("key", b"machine code")
    assert cache.load("key") == b"machine code"
    DAMAGE[name](*folder.iterdir())
    assert cache.load("key") is None
    cache.store("key", b"machine code")  # it may fail, but quietly


def test_the_cache_is_private_to_its_user(folder, monkeypatch):
    cache.store("key", b"code")
    modes = [stat.S_IMODE(path.stat().st_mode) for path in (folder, *folder.iterdir())]
    assert modes == [0o700, 0o600]
    monkeypatch.setattr(os, "geteuid", lambda: os.getuid() + 1)
    assert cache.load("key") is None


def test_a_damaged_entry_is_compiled_again(compiles_afresh, folder):
    assert (compiles_afresh(), compiles_afresh()) == (1, 0)
    for entry in folder.iterdir():
        flip_a_bit(entry)
    assert (compiles_afresh(), compiles_afresh()) == (1, 0)


def test_another_version_or_processor_has_entries_of_its_own(compiles_afresh, monkeypatch):
    compiles_afresh()
    monkeypatch.setattr(target, "IDENTITY", "another processor")
    assert compiles_afresh() == 1
    monkeypatch.setattr(cache, "fingerprint", lambda *folders: "another version")
    assert compiles_afresh() == 1


def test_an_unwritable_cache(compiles_afresh, tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setattr(settings, "cache_dir", str(tmp_path / "file" / "kernels"))
    assert compiles_afresh() == 1
    nd.clear_cache()


def test_a_full_disk_leaves_no_draft(folder, monkeypatch):
    def fail(*args):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Path, "replace", fail)
    cache.store("key", b"code")
    assert list(folder.iterdir()) == []


def test_the_least_recently_used_entries_make_room(folder, monkeypatch):
    monkeypatch.setattr(cache, "MAX_BYTES", 3500)
    for key in "abc":
        cache.store(key, bytes(1000))
    for entry in folder.iterdir():
        os.utime(entry, (0, 0))
    cache.load("a"), cache.load("c")
    cache.store("d", bytes(1000))
    assert [key for key in "abcd" if cache.load(key)] == ["a", "c", "d"]


def test_clearing_spares_other_files(folder):
    nd.clear_cache()
    cache.store("key", b"code")
    (folder / "notes.txt").touch()
    nd.clear_cache()
    assert [path.name for path in folder.iterdir()] == ["notes.txt"]


def test_processes_write_and_clear_at_once(folder):
    code = """
        from ndx.engine import cache
        for turn in range(300):
            cache.store(str(turn % 3), bytes([turn % 3]) * 50_000)
            assert cache.load(str(turn % 3)) in (None, bytes([turn % 3]) * 50_000)
            if turn % 10 == 0:
                cache.clear_cache()
    """
    for process in [isolated.start(code, NDX_CACHE_DIR=folder) for _ in range(3)]:
        isolated.finish(process)
    assert all(path.suffix == ".kernel" for path in folder.iterdir())


@pytest.mark.slow
def test_processes_share_a_cold_cache_and_a_warm_one_needs_no_numba(folder):
    code = """
        import sys, ndx as nd
        print((nd.arange(100.0) * 2).sum(), "numba" in sys.modules)
    """
    options = {"NDX_CACHE_DIR": folder, "NDX_ENGINE": "compiled"}
    for process in [isolated.start(code, **options) for _ in range(3)]:
        assert isolated.finish(process).startswith("9900.0")
    assert isolated.run(code, **options) == "9900.0 False"
