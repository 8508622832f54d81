// Times Foxglove's reader as decode.c times rosgate's. A line is DEFINITION FILE COUNT.
const { readFileSync } = require("node:fs");
const { createInterface } = require("node:readline");
const { parse } = require("@foxglove/rosmsg");
const { MessageReader } = require("@foxglove/rosmsg2-serialization");

const PASSES = 20;
const readers = new Map();

// Left alone, a typed array becomes an object with a key for each item, which is slower still.
for (const kind of [Float32Array, Float64Array, Uint8Array]) {
  kind.prototype.toJSON = function () {
    return Array.from(this);
  };
}

createInterface({ input: process.stdin }).on("line", (line) => {
  const [definition, file, count] = line.split("\t");
  if (!readers.has(definition)) {
    const types = parse(readFileSync(definition, "utf8"), { ros2: true });
    readers.set(definition, new MessageReader(types));
  }
  const reader = readers.get(definition);
  const all = readFileSync(file);
  const size = all.length / count;
  const start = performance.now();
  for (let i = 0; i < count * PASSES; i++) {
    const from = (i % count) * size;
    JSON.stringify(reader.readMessage(all.subarray(from, from + size)));
  }
  console.log((performance.now() - start) / 1000 / (count * PASSES));
});
