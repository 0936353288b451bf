"""Packs the running mmreg as a wheel, so that a logged model brings the very code that fitted it."""

import base64
import hashlib
import io
import zipfile
from functools import cache
from importlib.metadata import distribution
from pathlib import Path

PACKAGE = Path(__file__).parent.parent
CONF = PACKAGE / "conf" if (PACKAGE / "conf").is_dir() else PACKAGE.parent / "conf"
"""A wheel has conf/ inside the package, and a checkout beside it."""


def write_wheel(folder: Path) -> Path:
    name, content = _packed()
    path = folder / name
    path.write_bytes(content)
    return path


@cache
def _packed() -> tuple[str, bytes]:
    """The wheel's name and bytes. A process runs the code that it imported, so a multirun's jobs share one wheel."""
    installed = distribution("mmreg")
    stem = f"mmreg-{installed.version}"
    members = _files_in(PACKAGE, "mmreg") | _files_in(CONF, "mmreg/conf")
    for name in ("METADATA", "WHEEL", "entry_points.txt"):
        members[f"{stem}.dist-info/{name}"] = (installed.read_text(name) or "").encode()
    record = [f"{name},sha256={_digest(content)},{len(content)}\n" for name, content in members.items()]
    record.append(f"{stem}.dist-info/RECORD,,\n")
    members[f"{stem}.dist-info/RECORD"] = "".join(record).encode()
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as wheel:
        for name, content in members.items():
            wheel.writestr(name, content)
    return f"{stem}-py3-none-any.whl", packed.getvalue()


def _files_in(root: Path, place: str) -> dict[str, bytes]:
    """The contents of the files under `root`, by their names in a wheel that has them under `place`."""
    paths = [path for path in sorted(root.rglob("*")) if path.is_file() and "__pycache__" not in path.parts]
    return {f"{place}/{path.relative_to(root).as_posix()}": path.read_bytes() for path in paths}


def _digest(content: bytes) -> str:
    return base64.urlsafe_b64encode(hashlib.sha256(content).digest()).decode().rstrip("=")
