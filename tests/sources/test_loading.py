"""From a name to a model, and the cache of loaded ones."""

import threading
from concurrent.futures import ThreadPoolExecutor

from storyend.sources import cache
from storyend.sources.base import Loaded


def test_a_slow_load_happens_once_and_holds_up_no_other_model():
    started, may_finish, loads = threading.Event(), threading.Event(), []

    def download():
        loads.append(Loaded("slow"))
        started.set()
        may_finish.wait()
        return loads[-1]

    with ThreadPoolExecutor(3) as threads:
        try:
            slow = [threads.submit(cache.shared, download, None, download) for _ in range(2)]
            started.wait()
            assert threads.submit(cache.shared, object(), None, lambda: Loaded("quick")).result(20).name == "quick"
        finally:
            may_finish.set()
    assert [future.result() for future in slow] == loads * 2


def test_a_model_under_the_home_folder_is_not_overwritten(cli, tmp_path, monkeypatch):
    for variable in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(variable, str(tmp_path))
    file = tmp_path / "m.gguf"
    file.write_bytes(b"weights")
    flags = ("Ann fell.", "-o", file, "--format", "text", "--model")
    outcome = cli("write", *flags, "gguf:~/m.gguf")
    assert outcome.refuses("input")
    assert outcome == cli("write", *flags, f"gguf:{file}")
