import pytest

from spinbp.formats import cells


@pytest.fixture(params=[1 << 20, 1], ids=["one block", "a block per line"])
def block_size(request, monkeypatch):
    monkeypatch.setattr(cells, "_BLOCK_BYTES", request.param)
