"""LibreOffice, as a spreadsheet's user would have it set up."""

import subprocess
from pathlib import Path
from xml.etree import ElementTree

TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
OFFICE = "{urn:oasis:names:tc:opendocument:xmlns:office:1.0}"
TEXT = "{urn:oasis:names:tc:opendocument:xmlns:text:1.0}"


def libreoffice(folder: Path, locale: str, *arguments: str) -> None:
    profile = folder / "profile/user"
    if not profile.exists():
        profile.mkdir(parents=True)
        (profile / "registrymodifications.xcu").write_text(
            '<oor:items xmlns:oor="http://openoffice.org/2001/registry">'
            '<item oor:path="/org.openoffice.Setup/L10N"><prop oor:name="ooSetupSystemLocale">'
            f"<value>{locale}</value></prop></item></oor:items>"
        )
    command = ["soffice", f"-env:UserInstallation={profile.parent.as_uri()}", "--headless"]
    subprocess.run([*command, *arguments], cwd=folder, check=True, capture_output=True)


def value_of(cell: ElementTree.Element) -> object:
    """A number, a string or None. A formula, a date and the like give their attributes."""
    kind = cell.get(f"{OFFICE}value-type")
    if kind is None:
        return None
    if cell.get(f"{TABLE}formula") or kind not in ("float", "string"):
        return cell.attrib
    if kind == "float":
        return float(cell.attrib[f"{OFFICE}value"])
    return "\n".join("".join(line.itertext()) for line in cell.findall(f"{TEXT}p"))


def read_sheets(path: Path) -> dict[str, list[list[object]]]:
    """The rows that are not empty, of each sheet of a flat OpenDocument file."""
    sheets = {}
    for sheet in ElementTree.parse(path).findall(f"{OFFICE}body/*/{TABLE}table"):
        lines = [
            [
                value_of(cell)
                for cell in line
                for _ in range(int(cell.get(f"{TABLE}number-columns-repeated", 1)))
            ]
            for line in sheet.iter(f"{TABLE}table-row")
        ]
        filled = [line for line in lines if any(cell is not None for cell in line)]
        sheets[sheet.attrib[f"{TABLE}name"]] = filled
    return sheets
