import assert from "node:assert/strict";
import { mkdtempSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import {
  decodeRecords,
  emptyBatch,
  encodeBatch,
  joinBatches,
  rewriteBatch,
  stampBatch,
} from "../../shared/kafka/batch.ts";
import { buildIndexes } from "../../shared/kafka/indexes.ts";
import { type Batch, type Codec, codecs } from "../../shared/kafka/record.ts";
import { dumpSegments } from "./dump-log.ts";
import { sampleRecords, unevenRuns } from "./samples.ts";
import { type ExpectedLog, verifyWithKafka } from "./verify.ts";

/** Beyond 32 bits, where a server's test could not take a log. */
const baseOffset = 2 ** 40;

function writeSegment(batches: Batch[], scratch: string) {
  const stem = join(mkdtempSync(join(scratch, "segment-")), String(batches[0].baseOffset).padStart(20, "0"));
  const { index, timeIndex } = buildIndexes(batches);
  writeFileSync(`${stem}.log`, joinBatches(batches));
  writeFileSync(`${stem}.index`, index);
  writeFileSync(`${stem}.timeindex`, timeIndex);
  return `${stem}.log`;
}

/** Among whole batches it has thinned ones with a delete horizon, emptied ones and stand-ins for gaps. */
function cleanedLog(codec: Codec, scratch: string): ExpectedLog {
  const samples = sampleRecords(600).map((record) => ({ ...record, offset: baseOffset + record.offset }));
  const isKept = (record) => record.offset % 3 === 1;
  const runs = unevenRuns(samples).map((run, n) => {
    const batch = stampBatch(encodeBatch(run, { codec }), run[0].offset, n >> 2);
    if (n % 5 === 1) {
      return { batch: rewriteBatch(batch, decodeRecords(batch).filter(isKept), 2 ** 53 - 1), kept: run.filter(isKept) };
    }
    if (n % 7 === 2) return { batch: rewriteBatch(batch, [], null), kept: [] };
    if (n % 7 === 3) return { batch: emptyBatch(batch.baseOffset, batch.endOffset, batch.leaderEpoch), kept: [] };
    return { batch, kept: run };
  });
  const files = [
    writeSegment(
      runs.map((run) => run.batch),
      scratch,
    ),
  ];
  return {
    name: `codec ${codec}`,
    files,
    records: runs.flatMap((run) => run.kept),
    codec,
    timestampType: "CreateTime",
  };
}

export function checkCodecFiles(scratch: string) {
  return verifyWithKafka(
    codecs.map((codec) => cleanedLog(codec, scratch)),
    scratch,
  );
}

/** Shows that the checks can fail, by damaging one byte of each kind of file. */
export async function checkDamageIsNoticed(scratch: string) {
  const damages = [
    { kind: "log", at: 20, noticed: /isvalid: false/ },
    { kind: "index", at: 3, noticed: /Mismatches in .*\.index[\s\S]*Index offset: \d+, log offset: \d+/ },
    { kind: "timeindex", at: 7, noticed: /Index timestamp: \d+, log timestamp: \d+/ },
  ];
  for (const { kind, at, noticed } of damages) {
    const [log] = cleanedLog("uncompressed", scratch).files;
    const file = log.replace(/log$/, kind);
    const bytes = readFileSync(file);
    bytes[at] ^= 1;
    writeFileSync(file, bytes);
    assert.match((await dumpSegments([log])).complaints.join("\n"), noticed, `Damage to a .${kind} went unnoticed`);
  }
  return "a wrong CRC, offset entry and time entry";
}
