// Carries out the requests in the file process.argv[1] with LanceDB, and prints an answer for each.
// OtherClientsITCase describes them. The column c has the type and the values of its table's kind.
const fs = require("node:fs");
const path = require("node:path");
const { isDeepStrictEqual, inspect } = require("node:util");
const lancedb = require("@lancedb/lancedb");
const arrow = require("apache-arrow");
const { Field, FixedSizeList, Float32, Int64, Utf8 } = arrow;

const extension = (name, parameters = "") =>
  new Map([["ARROW:extension:name", name], ["ARROW:extension:metadata", parameters]]);
const vector = (size, type, metadata) => new FixedSizeList(size, new Field("item", type, true, metadata));
const bfloat16 = (number) => new Uint8Array(Float32Array.of(number).buffer).slice(2);
const kind = (type, value, metadata) => ({ field: new Field("c", type, true, metadata), value });

const KINDS = {
  plain: kind(new Utf8(), (n) => `v${n}`),
  json: kind(new Utf8(), (n) => JSON.stringify({ k: ['é"', 1.5, null, -n], n }), extension("arrow.json")),
  tensor: kind(vector(4, new Float32()), (n) => [n, 1, 2, -n], extension("arrow.fixed_shape_tensor", '{"shape":[2,2]}')),
  dictionary: kind(new arrow.Dictionary(new Utf8(), new arrow.Int32()), (n) => `v${n}`),
  categories: kind(new arrow.Dictionary(new Utf8(), new arrow.Int8()), (n) => `v${n % 100}`),
  uint8: kind(new arrow.Uint8(), (n) => 255 - (n % 256)),
  uint32: kind(new arrow.Uint32(), (n) => 2 ** 32 - 1 - n),
  uint64: kind(new arrow.Uint64(), (n) => 2n ** 64n - 1n - BigInt(n)),
  uint8_vector: kind(vector(2, new arrow.Uint8()), (n) => [n % 256, 255 - (n >> 8)]),
  bfloat16: kind(vector(2, new arrow.FixedSizeBinary(2), extension("lance.bfloat16")), (n) => [bfloat16(n % 128), bfloat16(-0.5)]),
  primary_key: kind(new Utf8(), (n) => `v${n}`),
  stable_row_ids: kind(new Utf8(), (n) => `v${n}`),
  branch: kind(new Utf8(), (n) => `v${n}`),
  blob_v2: { field: lancedb.blob("c"), value: (n) => ({ data: Buffer.from(`v${n}`.repeat(n % 50 === 2 ? 40000 : 1)), uri: null }) },
};

const valueOf = (name, n) => (n % 10 === 9 ? null : KINDS[name].value(n));
const plain = (value) => (value?.[Symbol.iterator] && typeof value !== "string" ? Array.from(value, plain) : value);

function rows(name, pairs) {
  const columns = [
    [new Field("id", new Int64(), false), ([id]) => BigInt(id)],
    [new Field("n", new Int64(), true), ([, n]) => BigInt(n)],
    [new Field("word", new Utf8(), true), ([, n]) => `w${n % 7}`],
    [new Field("vec", vector(2, new Float32()), true), ([, n]) => [n, 1]],
    [KINDS[name].field, ([, n]) => valueOf(name, n)],
  ];
  const schema = new arrow.Schema(columns.map(([field]) => field));
  const children = columns.map(([field, value]) => arrow.vectorFromArray(pairs.map(value), field.type).data[0]);
  const data = arrow.makeData({ type: new arrow.Struct(schema.fields), length: pairs.length, children });
  return new arrow.Table(schema, new arrow.RecordBatch(schema, data));
}

const connect = (request) =>
  lancedb.connect(path.dirname(request.path), {
    storageOptions: { newTableEnableStableRowIds: String(request.kind === "stable_row_ids") },
  });
const nameOf = (request) => path.basename(request.path, ".lance");
const open = async (request) => (await connect(request)).openTable(nameOf(request));

async function make(request) {
  const database = await connect(request);
  const table = await database.createTable(nameOf(request), rows(request.kind, request.rows.slice(0, 40)));
  await table.add(rows(request.kind, request.rows.slice(40)));
  if (request.kind === "primary_key") await table.setUnenforcedPrimaryKey("id");
  await table.createIndex("id", { config: lancedb.Index.btree() });
  await table.createIndex("word", { config: lancedb.Index.fts() });
  if (request.kind === "branch") await (await table.branches()).create("trial");
}

async function write(request) {
  const table = await open(request);
  await table.add(rows(request.kind, request.added));
  await table.mergeInsert("id").whenMatchedUpdateAll().whenNotMatchedInsertAll().execute(rows(request.kind, request.merged));
  await table.delete(request.deleted);
}

const numbers = (scanned, column) => Array.from(scanned.getChild(column), Number);

function pairs(scanned) {
  const ns = numbers(scanned, "n");
  return numbers(scanned, "id").map((id, i) => [id, ns[i]]).sort(([a], [b]) => a - b);
}

async function valuesIn(table, scanned, name) {
  if (name !== "blob_v2") return Array.from(scanned.getChild("c"), plain);
  const blobs = await table.fetchBlobs("c", Array.from(scanned.getChild("_rowid")));
  return blobs.map((data) => data && { data, uri: null });
}

async function read(request) {
  const table = await open(request);
  const scanned = await table.query().withRowId().toArrow();
  const ns = numbers(scanned, "n");
  const values = await valuesIn(table, scanned, request.kind);
  const branch = request.kind === "branch" && (await (await table.branches()).checkout("trial"));
  const found = async (query) => (await query.select(["id"]).toArray()).map((row) => Number(row.id));
  const sorted = (numbers) => numbers.sort((a, b) => a - b);
  const filtered = [];
  for (const condition of request.filters) filtered.push(sorted(await found(table.query().where(condition))));
  return {
    rows: pairs(scanned),
    branch: branch ? pairs(await branch.query().toArrow()) : [],
    wrong: ns.flatMap((n, i) => (isDeepStrictEqual(values[i], plain(valueOf(request.kind, n))) ? [] : [`${n}: ${inspect(values[i])}`])),
    filtered,
    matching: sorted(await found(table.query().fullTextSearch(request.word).limit(1000))),
    nearest: await found(table.vectorSearch(request.vector).column("vec").limit(3)),
  };
}

(async () => {
  const answers = [];
  for (const request of JSON.parse(fs.readFileSync(process.argv[1]))) {
    const action = { make, write, read }[request.action];
    answers.push(await action(request).then((answer) => answer ?? {}, (error) => ({ error: String(error) })));
  }
  console.log(JSON.stringify(answers));
})();
