/** Replaces `find`, which must occur once in `file`; or with `after`, its first occurrence past that text. */
export type Patch = Readonly<{ file: string; after?: string; find: string; put: string }>;

function patcher(file: string) {
  return (find: string, put: string, after?: string): Patch => ({ file, find, put, after });
}

const cleaning = patcher("shared/protocol/cleaning.ts");
const epochHistory = patcher("shared/protocol/epoch-history.ts");
const membership = patcher("shared/protocol/membership.ts");
const objectId = patcher("shared/protocol/head.ts");
const decision = patcher("shared/protocol/produce.ts");
const leaderCheck = patcher("engine/leader/leader-check.ts");
const reconcile = patcher("engine/isr/reconcile.ts");
const settle = patcher("shared/protocol/settle.ts");
const transitions = patcher("shared/protocol/transitions.ts");
const epochs = patcher("shared/store/table/history.ts");
const heads = patcher("shared/store/table/heads.ts");
const manifests = patcher("shared/store/objects/manifests.ts");
const objectKeys = patcher("shared/store/objects/object-keys.ts");
const pages = patcher("shared/store/table/pages.ts");
const readReplica = patcher("engine/replicas/read-replica.ts");
const segments = patcher("shared/store/objects/segments.ts");
const tokens = patcher("shared/store/table/tokens.ts");
const commitWait = patcher("engine/leader/commit-wait.ts");
const produce = patcher("engine/leader/produce.ts");
const spill = patcher("engine/leader/spill.ts");
const tokenSearch = patcher("engine/leader/token-search.ts");
const catchUp = patcher("engine/follower/catch-up.ts");
const referenced = patcher("engine/segments/referenced-objects.ts");
const liveness = patcher("engine/isr/liveness.ts");
const maintenance = patcher("engine/segments/maintenance.ts");
const maintenanceSteps = patcher("engine/segments/maintenance-steps.ts");
const changes = patcher("engine/isr/membership.ts");
const operations = patcher("engine/admin/operations.ts");
const repair = patcher("engine/repair/repair.ts");
const retire = patcher("engine/repair/verify.ts");
const sealing = patcher("engine/segments/sealing.ts");
const maintenanceJobs = patcher("engine/controller/maintenance-jobs.ts");
const writer = patcher("engine/leader/group-commit/partition-writer.ts");
const pipeline = patcher("engine/leader/group-commit/pipeline.ts");
const slice = patcher("engine/leader/group-commit/slice.ts");
const uncommitted = patcher("engine/leader/group-commit/uncommitted.ts");
const failedProducers = patcher("engine/leader/group-commit/failed-producers.ts");
const judge = patcher("shared/protocol/judge.ts");
const producerCache = patcher("engine/leader/producer-cache.ts");
const produceMany = patcher("engine/leader/produce-many.ts");
const upload = patcher("engine/leader/upload.ts");
const snapshots = patcher("engine/replicas/producer-snapshots.ts");
const commitSegments = patcher("engine/replicas/commit-segments.ts");
const collectPacks = patcher("engine/segments/collect-packs.ts");
const active = patcher("shared/store/objects/active.ts");
const evidence = patcher("engine/leader/group-commit/evidence.ts");
const coordinator = patcher("engine/transactions/coordinator.ts");
const finish = patcher("engine/transactions/finish.ts");
const pendingOffsets = patcher("engine/transactions/offsets.ts");
const oneRequest = patcher("engine/transactions/one-request.ts");
const upkeep = patcher("engine/transactions/upkeep.ts");
const transaction = patcher("shared/protocol/transaction.ts");
const stability = patcher("shared/protocol/stability.ts");
const producers = patcher("shared/protocol/producers.ts");
const cursor = patcher("shared/protocol/groups/cursor.ts");
const fetch = patcher("engine/leader/fetch.ts");
const isolation = patcher("engine/leader/isolation.ts");
const heal = patcher("engine/leader/heal.ts");
const aborts = patcher("engine/replicas/transactions.ts");
const compaction = patcher("engine/segments/compaction.ts");
const consumedOffsets = patcher("engine/groups/consumed-offsets.ts");
const pollRead = patcher("engine/groups/poll-read.ts");
const recovery = patcher("shared/protocol/recovery.ts");

/** How to remove each guard. Stories name the guards that they depend on. */
export const guards: Readonly<Record<string, readonly Patch[]>> = {
  "append: epoch": [heads("epochIsCurrent,", "")],
  "append: format": [heads("formatIsKnown,", "")],
  "append: no pending": [heads("nothingIsPending,", "")],
  "append: tokens": [heads("[tokenIsNotInTail,", "[")],
  "append: L": [heads("tokenCannotHaveSpilled,", "")],
  "append: floor": [heads("objectIsAboveFloor,", "")],
  "fresh L per epoch": [tokenSearch("this.#clear?.epoch === head.leaderEpoch", "this.#clear")],
  "ids above floor": [objectId("Math.max(now, head.gcFloor + 1)", "now")],
  "head, then item": [
    tokenSearch("await readTokenRecord(this.#ctx, head.id, this.#token)", "this.early"),
    tokenSearch(
      "async findIn(",
      "async readEarly(id) { this.early = await readTokenRecord(this.#ctx, id, this.#token); } async findIn(",
    ),
    produce("const head = known ??", "await this.#search.readEarly(this.#request.id); const head ="),
  ],
  "item: epoch history": [tokenSearch("inEpochHistory(head, record)", "true")],
  "item epoch": [tokens(", notOverLaterUse)", ")")],
  "item offset": [tokens('atMost("offset", offset)', 'atMost("epoch", epoch)')],
  "token expires in the tail": [tokenSearch("isLive ?", "at ?")],
  "items before removal": [
    spill(
      "const putTokens =",
      `await putPage(ctx, head.id, entries);
       await transition(ctx, head, dropSpilled(head.leaderEpoch, endOf(last), ctx.tuning));
       const putTokens =`,
    ),
  ],
  "hits wait": [produce("(await awaitCommit(", 'this.#written === "byUs" && (await awaitCommit(')],
  "answer: epoch history": [commitWait("inEpochHistory(head, position)", "true")],
  "lookup before refusal": [
    decision('if (token.kind === "found")', 'if (token.kind === "found" && !refusalOf(head, terms))'),
  ],
  "unknown stays unknown": [produce('result.failure !== "unknown"', "true")],
  "no append after no": [produce("if (this.#isAnswered) return readAgain;", "")],
  "topic id": [tokens("id.topicId", "id.topic")],

  version: [heads("changedPaths(head, next), versionIs(head)", "changedPaths(head, next)")],
  "changed paths only": [
    heads(
      "update(headKey(head.id), changedPaths(head, next),",
      "put(encodeHead({ ...next, version: head.version + 1 }),",
    ),
  ],
  "store settle": [heads("if (count > 0) {", "if (count > 0) { edits.splice(1, 1);")],
  minIsr: [settle("hasQuorum(head)", "true")],
  "progress: epoch": [transitions("head.leaderEpoch !== epoch", "false", "function progress(")],
  "spill: epoch": [transitions("head.leaderEpoch !== epoch", "false", "function dropSpilled(")],
  "page key": [
    pages("sortable(epoch)", "sortable(0)", "const pageKey ="),
    pages("sortable(epoch)", "sortable(0)", "function readSpilled("),
  ],
  "page epoch": [epochHistory("entry.epoch === tail[0]?.epoch", "true")],
  "seal: epoch": [transitions("head.leaderEpoch !== basis.leaderEpoch", "false")],
  "seal: manifest": [transitions("isUnchanged(broker)", "true")],
  "seal: source": [transitions("isUnchanged(source)", "true")],
  "seal: floor": [transitions("isAboveFloor(head, id)", "true")],
  "seal: new ids": [segments("const id = newObjectId(", "const id = provenance.origin ?? newObjectId(")],
  // Checked by the caller too.
  "seal: committed": [
    sealing("Math.min(to, head.hw)", "Math.min(to, replica.end)"),
    maintenance("? head.hw : 0", "? head.logEnd : 0"),
    maintenanceSteps("Math.min(step.sealTo, head.hw)", "Math.min(step.sealTo, view.replica.end)"),
  ],
  // Checked by the caller too.
  "trim: hw": [transitions("visibleStart > head.hw", "false"), operations("before > head.hw", "before > head.logEnd")],
  "trim: ends": [
    transitions("Math.max(replica.end, logStart)", "replica.end"),
    transitions("Math.max(replica.sealedEnd, logStart)", "replica.sealedEnd"),
  ],
  "prune epoch: window": [transitions("now - next.time > idempotenceWindowMs", "true")],
  "prune epoch: record": [epochs("await ctx.table.put(", "void (")],

  "copy while pending": [changes("leftMs <= 0", "true")],
  "prefer: logEnd": [membership("replica.end === head.logEnd", "isComplete(head, replica)")],
  "elect: probe": [liveness("reason === null ? []", "true ? []")],
  "elect: own fault": [liveness('error?.failure === "local"', "false")],
  "elect: another store": [liveness("await Promise.any(answers)", "await Promise.allSettled(answers)")],
  "leader check": [leaderCheck("void requestLeaderCheck(ctx, head, waitMs)", "{}")],
  "expand: intact": [reconcile("await startsIntact({ ctx: pass.ctx, head, replica })", "true")],
  "expand: undamaged": [membership("!replica || replica.damaged", "!replica")],
  "elect: complete": [membership("isComplete(head, best)", "true")],
  "truncate: tokens": [
    heads("put(item,", "put(next.logEnd < frozen.logEnd ? { ...item, k: encodeHead(frozen).k } : item,"),
  ],
  "truncate: clamps tailStart": [membership("Math.min(head.tailStart, logEnd)", "head.tailStart")],
  "truncate: clamps ends": [membership("Math.min(replica.end, logEnd)", "replica.end")],
  "truncate: sealed": [membership("replica.sealedEnd > led.logEnd", "false")],
  "reset: epoch": [
    membership(
      "startEmpty(beginEpoch(head, now), broker)",
      "withReplica(startEmpty(head, broker), broker, { since: replicaOn(head, broker).since + 1 })",
    ),
  ],
  "reset: holders": [membership("holder !== broker", "true")],
  "reset: leadership": [membership("head.leader === broker ? null : head.leader", "head.leader")],
  // The verified replica is a second check of the same thing.
  "last complete replica: reset": [
    membership("(anotherIsComplete ||", "(true ||"),
    repair("intact.includes(true)", "(intact.length === 0 || intact.includes(true))"),
  ],
  // Checked by the caller too.
  "last complete replica: retire": [
    membership("const { target, leader } = head;", "const { target, leader } = head; if (target) return true;"),
    membership("targetIsInSync(head) && mayRetire(head)", "mayRetire(head)"),
  ],

  since: [objectKeys("copy.since", "0"), referenced("parsed.since === replica?.since", "replica")],
  "garbage: to logEnd": [
    referenced("next < head.logEnd", "next < replica.end"),
    referenced("next, head.logEnd,", "next, replica.end,"),
  ],
  "garbage: prefix epoch": [referenced("parsed.since <= head.leaderEpoch", "true")],
  "garbage: page epoch": [pages("page.epoch <= head.leaderEpoch", "true")],
  "segments first": [catchUp("source.sealedEnd <= replica.end", "true")],
  "read again": [readReplica("const fresh = await readHead(ctx, head.id)", "const fresh = head")],

  "segment check": [maintenanceJobs("isScrubDue ? await scrub(", "false ? await scrub(")],
  "verified replica: reset": [repair("intact.includes(true)", "true")],
  "verified replica: retire": [retire("await verifyReplica(", '{ outcome: "whole" } ?? (')],
  "verified replica: unclean election": [operations("areIntact.includes(true)", "false")],
  "reset: rest is kept": [repair("&& restIsKept", "")],
  "truncate: cleanedTo": [manifests("segment.cleanedTo > cutAt", "false")],
  "purge: mirrored": [cleaning("leaders.slice(0, mirrored)", "leaders")],

  "judged: same end": [heads("[endIsSame]", "[]")],
  "judged: same epoch": [heads("epochIsCurrent,", "")],
  "judged: again": [writer('.kind !== "new"', '.kind === "never"', "async #appendSlice(")],
  "judged: token ahead": [judge("this.#tokens.has(token)", "false")],
  "duplicate waits": [writer("this.#uncommitted.add(batch,", "batch.succeed(", "  #actOn(verdict: ")],
  "fresh head": [writer("!isFreshFor(batch.arrival)", "false")],
  "unknown: object id": [writer("await fateOf(", '"absent" ?? (')],
  "unknown: maybe": [writer('result.failure !== "unknown"', "true")],
  "unknown: page gone": [slice('return "unknown"', 'return "absent"')],
  "truncated batches": [uncommitted("!inEpochHistory(head, at)", "false")],
  "slice: not after no": [writer("unanswered(slice.batches).length === 0", "false")],
  "slice: shared maybe": [pipeline("other !== each && !other.isAnswered", "false")],
  "lane: fails together": [pipeline("lane && error.retriable", "false")],
  "lane: shared slice": [writer("slice.wouldOvertake", "false")],
  "lane: held": [writer("lane && request.lane === lane", "false")],
  "append: grouped tokens": [heads("tokenIsNotGrouped,", "")],
  "spill: every token": [spill("entries.flatMap(tokensOf)", "entries.flatMap((entry) => tokensOf(entry).slice(0, 1))")],

  "failed producer": [failedProducers("comesAfter(sequence, failure)", "false")],
  "failed producer: earliest": [failedProducers("known && comesAfter(sequence, known)", "known")],
  "failed producer: ends": [failedProducers("known?.error === error", "false")],
  "producer cache: epoch": [producerCache("epochEnd(head, epoch)", "head.logEnd")],
  "state: only producers": [writer("request.sequence || request.marker", "true")],
  "snapshot: fold": [snapshots("foldEntry(folded,", "void (folded,")],
  "snapshot: carried": [snapshots("!folded && !from.snapshot", "!folded")],
  "snapshot: named": [referenced("named.add(manifest.producers.id)", "{}")],
  "snapshot: before deletion": [operations("await keepProducerState(", "void (")],
  "snapshot: passed": [
    snapshots(
      "end >= view.replica.sealedEnd ? { view, snapshot, end }",
      "snapshot ? { view, snapshot, end: Math.max(end, view.replica.sealedEnd) }",
    ),
  ],
  "snapshot: from the source": [commitSegments("theirs.end >= ours.end", "false")],
  "snapshot: truncated": [snapshots("end < snapshot.end", "false")],
  "snapshot: repair": [repair("producers = state;", "{}")],
  "snapshot: from entries": [repair("state.end < than.end", "false")],
  "snapshot: wait": [repair("isOneUnreachable && wouldForget", "false")],
  "snapshot: lost manifest": [repair("await requireManifest(view);", "")],

  "pack: floors first": [
    collectPacks("raiseFloor(this.#floor)", "() => undefined"),
    collectPacks("head.gcFloor < this.#floor", "false"),
  ],
  "pack: every slice": [collectPacks("areFree.every(", "areFree.some(")],
  "pack: own sealed end": [collectPacks("replica.sealedEnd,", "replicaOn(head, head.leader).sealedEnd,")],
  "pack: to logEnd": [collectPacks("head.logEnd)", "replica.end)")],
  "pack: id above floors": [upload("b.gcFloor > a.gcFloor", "false")],
  "pack: same brokers": [upload("open.get(brokers)", "[...open.values()][0]")],
  "pack: emptied first": [collectPacks("await copyOutOfPack(", "void (")],
  "pack: read order": [
    active("if (error instanceof Unreadable) return readOwn();", "if (error instanceof Unreadable) return readPack();"),
    active(
      "return readObject(view, { key: packKey(objectId), range, offset, parse })",
      "const readPack = () => readObject(view, { key: packKey(objectId), range, offset, parse }); return readOwn()",
    ),
  ],
  "pack: another header": [collectPacks("[this.#broker, ...others]", "[this.#broker]")],
  "pack: held": [collectPacks("timeOfObject(id) > heldUntil &&", "")],
  "format 1: no packs": [produceMany("head.format >= newestFormat", "true")],
  "format 1: one by one": [writer("head.format < newestFormat", "false")],
  "upgrade: fence": [membership("beginEpoch(head, now)", "head", 'case "upgrade":')],

  "transaction: opening": [
    judge(
      "if (!needsItem(this.#log, request)) return undefined;",
      "if (!opened || !needsItem(this.#log, request)) return undefined;",
    ),
  ],
  "transaction: added": [judge("hasPartition(current, request.id)", "true")],
  "transaction: head first": [
    evidence("const readsAtOnce", 'import { readHead } from "../../../shared/store/table/heads.ts"; const readsAtOnce'),
    evidence("[item, head]", "[item, await readHead(this.#ctx, head.id)]"),
  ],
  "transaction: recheck": [evidence("!mayHaveMoved(producerId, batch.itemHead, head)", "true")],
  "transaction: later batch": [judge("epochAt(head, opened.firstOffset) !== head.leaderEpoch", "false")],
  "marker: every partition": [judge("if (!isStillEnding)", "if (!isStillEnding || !opened)")],
  "marker: committed": [decision('acks: "all"', "acks: 1", "function markerRequest(")],
  "marker: still ending": [
    judge('if (!isStillEnding) return { kind: "obsolete" }', "if (!isStillEnding) return isNew"),
  ],
  "add: same serial": [coordinator("wanted !== serial", "false")],
  "end: same serial": [coordinator("serial ??= current.serial", "serial = current.serial")],
  "end: connection closed": [coordinator("signal?.aborted", "false")],
  "abort: new epoch": [transaction("open.request ? open.epoch : open.epoch + 1", "open.epoch")],
  "sweep: overdue": [upkeep("isOverdue(transaction, now)", "false")],
  "finish: same serial": [finish('current?.serial === serial && current.state === "ending"', "current")],
  "finish: progress": [
    finish(
      "  const done = {",
      '  for (const result of results) if (result.status === "rejected") throw result.reason; const done = {',
    ),
  ],
  "finish: every cursor": [
    finish(
      'withOutcome(cursor, producerId, serial, outcome === "commit")',
      'cursor.pending && withOutcome(cursor, producerId, serial, outcome === "commit")',
    ),
  ],
  "finish: own offset": [cursor(" && offset.serial === serial", "")],
  "offsets: cursor first": [
    pendingOffsets("const { version } = seen;", "seen = await readCursor(ctx, group, id); const { version } = seen;"),
  ],
  "offsets: same serial": [pendingOffsets("current.serial !== serial", "false")],
  "offsets: generation after": [pendingOffsets("await checkMember()", "await Promise.resolve()")],
  "offsets: must abort": [coordinator("current.mustAbort", "false")],
  "offsets: never lower": [cursor("own.position.offset > offset.position.offset", "false")],
  "offsets: reset clears": [cursor("pending: undefined,", "")],
  "request: from": [oneRequest("committed === from", "true")],
  "request: no other pending": [oneRequest("if (cursor.pending)", "if (false)")],
  "request: owner": [consumedOffsets("cursor.owner === memberId", "true")],
  "request: batch serial": [judge("(transaction.serial ?? current.serial)", "current.serial")],
  "request: commit serial": [oneRequest("current?.serial !== serial ||", "")],
  "request: digest": [oneRequest("decided.request?.digest !== request.digest", "false")],
  "poll: pending offset": [pollRead("!cursor.pending);", "true);"), pollRead("source.cursor.pending ?", "false ?")],
  "producers: one request": [producers("claim.firstSequence === noSequence", "false")],
  "producers: open kept": [producers("!producer.inTransaction", "true")],
  "stable: marker committed": [stability(", ...undecided", "")],
  "truncate: reopens": [stability(", ...reopened", ""), stability("first < logEnd", "false")],
  "truncate: merged markers": [stability("([first]) => first < logEnd", "([, marker]) => marker < logEnd")],
  "truncate: stale": [stability("logEnd < hw", "false")],
  "fetch: inside an entry": [fetch("baseOffset < wanted.to", "true")],
  "fetch: reads on": [aborts("readsOn = true", "readsOn = false")],
  "fetch: no markers": [isolation("isControl(batch) ||", "")],
  "fetch: aborted list": [fetch("withRecordsIn(batches, aborted)", "aborted")],
  "fetch: held up": [fetch("await hurryIfHeldUp(", "void (")],
  "heal: before a batch": [judge("hasMarked(item, opened.serial, request.id)", "false")],
  "heal: before a marker": [judge("logged.serial !== marker.serial", "false")],
  "heal: one at a time": [patcher("engine/leader/group-commit/slice.ts")("ahead.some(isSameProducer)", "false")],
  "heal: maintenance": [maintenanceJobs("reconciled.stability?.open", "false")],
  "heal: outcome": [judge('outcomeOf(item, serial) ?? "abort"', '"abort"')],
  "heal: while ending": [transaction("!hasPartition(transaction, id)", "false")],
  "heal: still open": [
    heal("if (!lost) return undefined;", "if (!lost) lost = { ...marker, firstOffset: 0 };"),
    heal("const lost =", "let lost ="),
  ],
  "heal: same serial": [judge("opened?.serial === marker.serial &&", "")],
  "heal: event": [heal("await requireEvent(", "void (")],
  "election: torn event": [changes("if (tearing)", "if (false)")],
  "seal: open transactions": [sealing("await openAtSealedEnd(view)", "new Map()")],
  "txnindex: carried": [segments("aborted.flat()", "[]")],
  "txnindex: verified": [segments("readAborted(view, segment)", "[]", "function verifySegment(")],
  "txnindex: repair": [repair("await abortedIn(from, range, false)", "[]")],
  "compaction: below open": [cleaning("endOffset <= stableEnd", "true")],
  "compaction: aborted keys": [compaction("|| isAborted(batch) ? []", "? []")],
  "compaction: drops aborted": [compaction("if (isAborted)", "if (false)")],
  "compaction: marker keys": [compaction("isControl(batch) || isAborted(batch)", "isAborted(batch)")],
  "reset: past markers": [repair("mayBeginWithMarkers &&", "false &&")],
  "recovery: open transactions": [recovery("checkpoint.hasTransactions", "false")],
};
