// For each table whose path comes on standard input, writes <path>.digests and answers "ok", or
// answers with the error. A row is its id and a digest of each other column, as in Digest.java.
const fs = require("node:fs");
const path = require("node:path");
const readline = require("node:readline");
const { connect } = require("@lancedb/lancedb");
const { Precision, Type, util } = require("apache-arrow");

function mix(digest, word) {
  const product = Math.imul(digest ^ word, 0x9e3779b1);
  return (((product << 15) | (product >>> 17)) + 1) | 0;
}

function items(item, digest, start, end) {
  digest = mix(digest, end - start);
  for (let i = start; i < end; i++) digest = item(digest, i);
  return digest;
}

function words({ values }, count) {
  const all = new Int32Array(values.buffer, values.byteOffset, values.byteLength >> 2);
  return (digest, i) => {
    for (let word = i * count; word < (i + 1) * count; word++) digest = mix(digest, all[word]);
    return digest;
  };
}

const float = new Float32Array(1);
const floatBits = new Int32Array(float.buffer);

function ofPresent(data) {
  const { type, values, valueOffsets: offsets, children, stride } = data;
  switch (data.typeId) {
    case Type.Bool:
      return (digest, i) => mix(digest, (values[i >> 3] >> (i & 7)) & 1);
    case Type.Int:
      return type.bitWidth === 64 ? words(data, 2) : (digest, i) => mix(digest, values[i]);
    case Type.Float:
      if (type.precision !== Precision.HALF) return words(data, values.BYTES_PER_ELEMENT / 4);
      return (digest, i) => {
        float[0] = util.uint16ToFloat64(values[i]);
        return mix(digest, floatBits[0]);
      };
    case Type.Date:
      return words(data, 1);
    case Type.Time:
      return (digest, i) => mix(digest, Number(values[i]) / 1000 ** (type.unit - 1));
    case Type.Timestamp:
    case Type.Duration:
      return words(data, 2);
    case Type.Decimal:
      return words(data, 4);
    case Type.Utf8:
    case Type.Binary: {
      const byte = (digest, i) => mix(digest, values[i]);
      return (digest, i) => items(byte, digest, offsets[i], offsets[i + 1]);
    }
    case Type.FixedSizeList: {
      const item = of(children[0]);
      return (digest, i) => items(item, digest, i * stride, (i + 1) * stride);
    }
    case Type.List:
    case Type.Map: {
      const parts = (data.typeId === Type.Map ? children[0].children : children).map(of);
      return (digest, i) =>
        parts.reduce((sum, part) => items(part, sum, offsets[i], offsets[i + 1]), digest);
    }
    case Type.Struct: {
      const fields = children.map(of);
      return (digest, i) => fields.reduce((sum, field) => field(sum, i), digest);
    }
    default:
      throw new Error(`No digest for ${type}`);
  }
}

function of(data) {
  const present = ofPresent(data);
  return (digest, i) => (data.getValid(i) ? present(mix(digest, 2), i) : mix(digest, 1));
}

function ofColumn(data, position) {
  if (position === 0) return (_, i) => data.values[i];
  // A scan gives a blob as its position and size.
  const size = data.type.children?.findIndex((part) => part.name === "size") ?? -1;
  if (size < 0) return of(data);
  return (_, i) => (data.getValid(i) ? Number(data.children[size].values[i]) : 0);
}

async function digestTable(location) {
  const database = await connect(path.dirname(location));
  const table = await database.openTable(path.basename(location, ".lance"));
  const parts = [];
  for await (const { data, numRows } of table.query().execute({ maxBatchLength: 8192 })) {
    const columns = data.children.map(ofColumn);
    const digests = new Int32Array(numRows * columns.length);
    for (let row = 0, at = 0; row < numRows; row++) {
      for (const column of columns) digests[at++] = column(0, row);
    }
    parts.push(Buffer.from(digests.buffer));
  }
  fs.writeFileSync(`${location}.digests`, Buffer.concat(parts));
  table.close();
  database.close();
}

(async () => {
  for await (const location of readline.createInterface({ input: process.stdin })) {
    console.log(await digestTable(location).then(() => "ok", (e) => String(e).replace(/\s+/g, " ")));
  }
})();
