import numpy as np
import pytest


@pytest.fixture
def save(tmp_path):
    def write(content, name="data.txt"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture
def plain():
    """Arrays as nested lists with None for NA, so that == compares shapes too."""

    def convert(values):
        arrays = {name: getattr(value, "values", value) for name, value in values.items()}
        assert all(array.dtype == float and array.flags.c_contiguous for array in arrays.values())
        return {name: np.where(np.isnan(array), None, array).tolist() for name, array in arrays.items()}

    return convert
