"""Prints a Lance table's rows as JSON, in the same form as read-table.js.

Times are counts of their unit, decimals are unscaled, and bytes are hex.
"""
import json
import sys

import lance
import pyarrow as pa


def plain(scalar):
    kind = scalar.type
    if not scalar.is_valid:
        return None
    if pa.types.is_struct(kind):
        return {name: plain(field) for name, field in scalar.items()}
    if pa.types.is_nested(kind):
        return [plain(element) for element in scalar.values]
    if pa.types.is_temporal(kind):
        return scalar.value
    if pa.types.is_decimal(kind):
        return int(f"{scalar.as_py():.{kind.scale}f}".replace(".", ""))
    if pa.types.is_floating(kind):
        return float(scalar.as_py())
    value = scalar.as_py()
    return value.hex() if isinstance(value, bytes) else value


request = json.loads(sys.argv[1])
table = lance.dataset(request["path"], storage_options=request["options"] or None).to_table()
columns = [[plain(value) for value in column] for column in table.columns]
print(json.dumps([dict(zip(table.column_names, row)) for row in zip(*columns)]))
