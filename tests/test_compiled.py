import logging
import time
from concurrent.futures import ThreadPoolExecutor

from morpho_utils import compiled


def test_runs_that_start_together_compile_once_and_say_why_they_wait(tmp_path, monkeypatch, caplog):
    fits = []
    monkeypatch.setattr(compiled, "_marker", lambda: tmp_path / "compiled")
    monkeypatch.setattr(compiled, "_tiny_fits", lambda: fits.append(time.sleep(0.2)))
    start = compiled.compile_umap.__wrapped__
    with caplog.at_level(logging.INFO, "morpho"), ThreadPoolExecutor(2) as pool:
        list(pool.map(lambda _: start(), "ab"))
    assert len(fits) == 1 and "numba is compiling" in caplog.text
    caplog.clear()
    with caplog.at_level(logging.INFO, "morpho"):
        start()
    assert len(fits) == 1 and not caplog.text
