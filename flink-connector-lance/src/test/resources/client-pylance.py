# Carries out the requests in the file sys.argv[1] with pylance, and prints an answer for each.
# OtherClientsITCase describes them. The column c has the type and the values of its table's kind.
import json, struct, sys
import lance, lance.arrow, pyarrow as pa


def bfloat16(number):
    return struct.pack("<f", number)[2:]


def kind(type, value, **options):
    return pa.field("c", type), value, options


def document(n):
    return json.dumps({"k": ["é\"", 1.5, None, -n], "n": n}, ensure_ascii=False, separators=(",", ":"))


KINDS = {
    "plain": kind(pa.string(), lambda n: f"v{n}", data_storage_version="2.0"),
    "json": kind(pa.json_(), document),
    "tensor": kind(pa.fixed_shape_tensor(pa.float32(), [2, 2]), lambda n: [n, 1, 2, -n]),
    "dictionary": kind(pa.dictionary(pa.int32(), pa.string()), lambda n: f"v{n}"),
    "categories": kind(pa.dictionary(pa.int8(), pa.string()), lambda n: f"v{n % 100}", data_storage_version="2.0"),
    "uint8": kind(pa.uint8(), lambda n: 255 - n % 256),
    "uint32": kind(pa.uint32(), lambda n: 2**32 - 1 - n),
    "uint64": kind(pa.uint64(), lambda n: 2**64 - 1 - n),
    "uint8_vector": kind(pa.list_(pa.uint8(), 2), lambda n: [n % 256, 255 - n // 256]),
    "bfloat16": kind(pa.list_(lance.arrow.BFloat16Type(), 2), lambda n: [bfloat16(n % 128), bfloat16(-0.5)]),
    "primary_key": kind(pa.string(), lambda n: f"v{n}"),
    "stable_row_ids": kind(pa.string(), lambda n: f"v{n}", enable_stable_row_ids=True),
    "branch": kind(pa.string(), lambda n: f"v{n}"),
}


def storage(type):
    if isinstance(type, pa.FixedSizeListType):
        return pa.list_(storage(type.value_type), type.list_size)
    return getattr(type, "storage_type", type)


def rows(name, pairs):
    c, value, _ = KINDS[name]
    key = {"lance-schema:unenforced-primary-key": "true"} if name == "primary_key" else None
    schema = pa.schema([
        pa.field("id", pa.int64(), nullable=False, metadata=key),
        ("n", pa.int64()), ("word", pa.string()), ("vec", pa.list_(pa.float32(), 2)), c,
    ])
    values = pa.array([None if n % 10 == 9 else value(n) for _, n in pairs], storage(c.type))
    return pa.table([
        [id for id, _ in pairs], [n for _, n in pairs], [f"w{n % 7}" for _, n in pairs],
        [[n, 1] for _, n in pairs], values.cast(c.type),
    ], schema=schema)


def make(request):
    options = {"data_storage_version": "2.1", **KINDS[request["kind"]][2]}
    data = rows(request["kind"], request["rows"])
    table = lance.write_dataset(data, request["path"], max_rows_per_file=40, **options)
    table.create_scalar_index("id", "BTREE")
    table.create_scalar_index("word", "INVERTED")
    if request["kind"] == "branch":
        table.create_branch("trial")


def write(request):
    name, path = request["kind"], request["path"]
    table = lance.write_dataset(rows(name, request["added"]), path, mode="append")
    merge = table.merge_insert("id").when_matched_update_all().when_not_matched_insert_all()
    merge.execute(rows(name, request["merged"]))
    lance.dataset(path).delete(request["deleted"])


def pairs(scanned):
    return sorted(zip(scanned["id"].to_pylist(), scanned["n"].to_pylist()))


def read(request):
    table = lance.dataset(request["path"])
    table.validate()
    c, value, _ = KINDS[request["kind"]]
    scanned = table.to_table()
    ns = scanned["n"].to_pylist()
    values = [v for chunk in scanned["c"].chunks for v in chunk.cast(storage(chunk.type)).to_pylist()]

    def found(**query):
        return table.to_table(columns=["id"], **query)["id"].to_pylist()

    return {
        "rows": pairs(scanned),
        "branch": pairs(table.checkout_branch("trial").to_table()) if request["kind"] == "branch" else [],
        "wrong": [f"{n}: {v}" for n, v in zip(ns, values) if v != (None if n % 10 == 9 else value(n))]
        + ([] if scanned.schema.field("c").type == c.type else [str(scanned.schema.field("c"))]),
        "filtered": [sorted(found(filter=condition)) for condition in request["filters"]],
        "matching": sorted(found(full_text_query=request["word"])),
        "nearest": found(nearest={"column": "vec", "q": request["vector"], "k": 3}),
    }


def answer(request):
    try:
        return {"make": make, "write": write, "read": read}[request["action"]](request) or {}
    except BaseException as error:
        return {"error": repr(error)}


print(json.dumps([answer(request) for request in json.load(open(sys.argv[1]))]))
