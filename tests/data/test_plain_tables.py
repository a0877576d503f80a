import numpy as np
import pytest

from bugs2c import read_data


@pytest.mark.parametrize("separator", ",\t")
@pytest.mark.parametrize("rows", ["1 2.5 -3e2\nNA .5 +4", "1 2 3\n\n4  6\n", "1.000 2 3"])
def test_a_table_of_plain_numbers_reads_as_it_does_cell_by_cell(tmp_path, separator, rows):
    text = f"x Y[,1] Y[,2]\n{rows}".replace(" ", separator)
    (tmp_path / "plain.csv").write_text(text)
    (tmp_path / "noted.csv").write_text(f"{text}\n# A note calls for the closer look.")
    np.testing.assert_equal(read_data(tmp_path / "plain.csv"), read_data(tmp_path / "noted.csv"))
