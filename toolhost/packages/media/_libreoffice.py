"""Converts office documents with LibreOffice. A file's suffix must name its format."""

from __future__ import annotations

import re
from pathlib import Path

from splox import service

# The part of LibreOffice that opens each format.
PARTS = {
    **dict.fromkeys(("docx", "doc", "odt", "rtf"), "writer"),
    **dict.fromkeys(("xlsx", "xls", "ods"), "calc"),
    **dict.fromkeys(("pptx", "ppt", "odp"), "impress"),
}
# Debian links share/registry to a copy of share/.registry in /etc, which the `host` image lacks.
_LAYERS = " ".join(
    f"{kind}:${{BRAND_BASE_DIR}}/share/{folder}"
    for folder in (".registry", "registry")
    for kind in ("xcsxcu", "res")
)
# The filter options mean: commas, double quotes, UTF-8, cells as they are displayed, and (-1) one
# file for each sheet.
_CSV = "csv:Text - txt - csv (StarCalc):44,34,76,1,,0,false,true,true,false,false,-1"


def sheets(file: Path) -> str:
    folder, said = _convert(file, _CSV)
    # Only LibreOffice's log lines give the order of the sheets.
    written = re.findall(rf"^Writing sheet (.*) -> ({re.escape(str(folder))}/.*)$", said, re.M)
    return "\n".join(
        f"--- Sheet {name} ---\n{Path(path).read_text('utf-8', 'replace')}"
        for name, path in written
    )


def saved_as(file: Path, kind: str) -> Path:
    folder, _ = _convert(file, kind)
    return next(folder.iterdir())


def _convert(file: Path, target: str) -> tuple[Path, str]:
    folder, debian = service.scratch(), f"libreoffice-{PARTS[file.suffix[1:]]}-nogui"
    options = [f"-env:CONFIGURATION_LAYERS={_LAYERS}", "--headless", "--convert-to", target]
    said = service.run(["soffice", *options, "--outdir", folder, file], debian)
    # soffice exits with status 0 even when it fails, so check for output.
    if not any(folder.iterdir()):
        raise service.Refusal(
            "LibreOffice could not open the document. It is damaged or encrypted, or else the node "
            f"lacks Debian's {debian}."
        )
    return folder, said.decode(errors="replace")
