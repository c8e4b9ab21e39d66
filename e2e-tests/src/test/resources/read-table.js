// Prints a Lance table's rows as JSON, in the same form as read-table.py; or, given a column and a
// vector, the three nearest rows, or the plan of that search.
const path = require("node:path");
const { connect } = require("@lancedb/lancedb");
const { Type, Vector } = require("apache-arrow");

const object = (fields, children, index) =>
  `{${fields.map((field, i) => `${JSON.stringify(field.name)}:${json(children[i], index)}`)}}`;

const list = (data, start, end) =>
  `[${Array.from({ length: end - start }, (_, i) => json(data.children[0], start + i))}]`;

// Arrow's own getters round times to milliseconds, and JSON.stringify refuses 64-bit integers.
function json(data, index) {
  if (!data.getValid(index)) return "null";
  switch (data.typeId) {
    case Type.Struct:
      return object(data.type.children, data.children, index);
    case Type.List:
    case Type.Map:
      return list(data, data.valueOffsets[index], data.valueOffsets[index + 1]);
    case Type.FixedSizeList:
      return list(data, index * data.stride, (index + 1) * data.stride);
    case Type.Int:
    case Type.Date:
    case Type.Time:
    case Type.Timestamp:
    case Type.Duration:
      return String(data.values[index]);
    case Type.Decimal: {
      const words = data.values.subarray(index * 4, index * 4 + 4);
      return String(BigInt.asIntN(128, words.reduceRight((n, w) => (n << 32n) | BigInt(w), 0n)));
    }
    default: {
      const value = new Vector([data]).get(index);
      return JSON.stringify(value instanceof Uint8Array ? Buffer.from(value).toString("hex") : value);
    }
  }
}

async function main(request) {
  const database = await connect(path.dirname(request.path));
  const table = await database.openTable(path.basename(request.path, ".lance"));
  const query = request.vector
    ? table.vectorSearch(request.vector).column(request.column).limit(3)
    : table.query();
  if (request.explain) return console.log(JSON.stringify([{ plan: await query.explainPlan() }]));
  const rows = (await query.toArrow()).batches.flatMap(({ data, numRows }) =>
    Array.from({ length: numRows }, (_, row) => json(data, row)));
  console.log(`[${rows}]`);
}

main(JSON.parse(process.argv[1]));
