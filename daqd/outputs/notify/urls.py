"""The file of URLs. They hold passwords and tokens, so messages name only their line numbers."""

import codecs
import re
import stat
from pathlib import Path

from daqd.errors import ConfigError

MAX_BYTES = 64_000
MAX_URLS = 20


def read_urls(path: Path) -> dict[int, str]:
    """Each distinct URL by its line number. Raises `ConfigError` if the file cannot be used at all."""
    lines: dict[str, int] = {}
    for number, line in enumerate(re.split(r"\r\n?|\n", _read_text(path)), 1):
        url = re.split(r"(?:^|\s)#", line.replace("\ufeff", ""))[0].strip()
        if url[:1] in ("'", '"') and url.endswith(url[0]):
            url = url[1:-1]
        if url:
            lines.setdefault(url, number)
    if not lines:
        raise ConfigError(f"{path} holds no URL. Put one on each line")
    if len(lines) > MAX_URLS:
        raise ConfigError(f"{path} holds {len(lines):,} URLs, and at most {MAX_URLS} are allowed")
    return {number: url for url, number in lines.items()}


def _read_text(path: Path) -> str:
    try:
        if not stat.S_ISREG(path.stat().st_mode):
            raise ConfigError(f"{path} is not a regular file. Check notify.urls_file")
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise ConfigError(f"cannot read {path}: {error.strerror}. Check notify.urls_file") from None
    if len(content) > MAX_BYTES:
        raise ConfigError(f"{path} has more than {MAX_BYTES:,} bytes, which is too large for a list of URLs")
    is_utf16 = content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    return content.decode("utf-16" if is_utf16 else "utf-8", errors="replace")
