"""Decodes every file of a table with pylance, and prints those that hold the erased row.

Arguments: the table's directory, and the number of its live rows.
"""

import pathlib
import sys

from lance.file import LanceFileReader

ID = 731958264
COORDINATE = 12345.5
WORD = "zqxjkv"
RARE_WORD = "\u0449\u044e\u044d\u044f\u0444\u0446".encode()

# A full-text index keeps its words in a transducer: backwards, with a byte for each state.
IN_TRANSDUCER = b"\xc0".join(bytes([byte]) for byte in reversed(RARE_WORD[3:-3]))

# An n-gram index numbers three letters in base 37.
TRIGRAM = sum((int(letter, 36) + 1) * 37**place for place, letter in enumerate(reversed(WORD[:3])))


def holds(value):
    if isinstance(value, dict):
        return value.get("tokens") == TRIGRAM or holds(list(value.values()))
    if isinstance(value, list):
        return any(holds(part) for part in value)
    if isinstance(value, str):
        return holds(value.encode())
    if isinstance(value, bytes):
        return any(part in value for part in (WORD.encode(), RARE_WORD, IN_TRANSDUCER))
    return value in (ID, COORDINATE)


table, live_rows = pathlib.Path(sys.argv[1]), int(sys.argv[2])
for file in sorted(path for path in table.rglob("*") if path.is_file()):
    content = file.read_bytes()
    found = holds(content) or str(ID).encode() in content
    if file.suffix in (".lance", ".idx"):
        rows = LanceFileReader(str(file)).read_all().to_table()
        # Quantized vectors can't be recognized, but each has a row.
        found |= holds(rows.to_pylist()) or (file.name == "auxiliary.idx" and len(rows) > live_rows)
    if found:
        print(file.relative_to(table))
