import pytest

import exactprob as ep


@pytest.fixture
def read(tmp_path):
    """The PRISM model of a text."""

    def model(text, constants=None):
        (tmp_path / "m.prism").write_text(text)
        return ep.read_prism(tmp_path / "m.prism", constants)

    return model
