import pytest

from daqd.config.loading import load_settings
from daqd.errors import ConfigError


def test_a_name_in_another_script_is_told_which_letters_count(tmp_path):
    settings = "channels:\n  - name: 驱动端\n    physical: Dev1/ai0\n"
    (tmp_path / "config.yaml").write_text(settings, encoding="utf-8")
    with pytest.raises(ConfigError, match=r"line 2: .* letters A to Z"):
        load_settings(tmp_path / "config.yaml", None, False)
