import { sleep } from '../../common/clock';
import type { HttpResponse } from '../../http/response';
import { HeldLocks } from '../../limiter/order/locks';
import type { Call, StageContext } from '../../pipeline/call';
import type { Joined } from '../../vendors/merge/mergeable';
import { carry, copyFor, jsonOf, replyFor, unload } from '../carry';
import { Spacing } from '../spacing';
import { spreadsheetOf } from './calls';
import { SheetCopy } from './copy';
import type { SheetWriter, Verdict, Waiting } from './writer';

// Each is run in turn, and the first waits for the last.
const LONGEST_GROUP_MS = 1_500;
const LARGEST_GROUP_BYTES = 2 * 1024 * 1024;
const LONGEST_TURN_MS = 30_000;
// Adding rows is a write of its own, so the next groups get some too.
const SPARE_ROWS = 100;
const WRITTEN = { status: 200, json: {} };

/**
 * The runs of one process that wait to write to one sheet. Those that wait together are a group: the sheet is read once,
 * each node runs in turn on a copy of it, and all that they have written goes in one call.
 */
export class SheetQueue {
  private readonly writers: Set<SheetWriter> = new Set();
  private readonly open: Set<Promise<unknown>> = new Set();
  private readonly spacing: Spacing;
  private isWorking: boolean = false;

  constructor(private readonly context: StageContext) {
    this.spacing = new Spacing(context);
  }

  get isIdle(): boolean {
    return !this.isWorking && this.spacing.isIdle;
  }

  /** The ends of the runs that have yet to write. */
  get unwritten(): Promise<unknown>[] {
    return [...this.open];
  }

  add(writer: SheetWriter): void {
    const { read } = writer;
    const { signal } = read.call.options;
    const promise = writer.verdict.promise.then((verdict) =>
      verdict === 'alone' ? this.within(LONGEST_TURN_MS, writer.ranAlone) : undefined,
    );
    this.writers.add(writer);
    this.open.add(promise);
    const withdraw = (): void => {
      this.writers.delete(writer);
      writer.ran.resolve(false);
      // Once it has its reply, this changes nothing.
      read.settle(new Promise((_, reject) => !writer.answered && reject(signal?.reason)));
      if (writer.writes.every(({ call }) => call.history.sent === 0)) writer.conclude('keep');
    };
    signal?.addEventListener('abort', withdraw, { once: true });
    void promise.then(() => {
      this.open.delete(promise);
      // Node keeps a combined signal that has a listener for ever, and with it the whole execution.
      signal?.removeEventListener('abort', withdraw);
    });
    if (!this.isWorking) void this.work();
  }

  private async work(): Promise<void> {
    this.isWorking = true;
    for (let [first] = this.writers; first; [first] = this.writers) {
      const locks = new HeldLocks();
      const alone = await this.runGroup(first, locks).finally(locks.release);
      // They keep their order, and stay ahead of those that came later.
      for (const writer of alone) {
        writer.conclude('alone');
        await this.within(LONGEST_TURN_MS, writer.ranAlone);
      }
    }
    this.isWorking = false;
  }

  /** Resolves with the runs that must make their own calls. */
  private async runGroup(first: SheetWriter, locks: HeldLocks): Promise<SheetWriter[]> {
    const isStream = this.spacing.isStream(first.read.call);
    const copy = await this.read(first, locks, isStream);
    if (!copy) return [];
    const { members, unfit } = await this.play(copy);
    const last = members.at(-1);
    if (!last) return unfit;
    const isAccepted =
      members.length === 1 && !isStream ? await this.sendOwn(last) : await this.sendTogether(members, copy);
    this.spacing.sent(last.read.call);
    return isAccepted ? unfit : [...members, ...unfit];
  }

  /** Undefined if the read has failed, which is then the first run's own failure. */
  private async read(first: SheetWriter, locks: HeldLocks, isStream: boolean): Promise<SheetCopy | undefined> {
    const { limiter, budgets } = this.context;
    const { call, next, settle } = first.read;
    const { origin, signal, locks: own } = call.options;
    try {
      const wanted = (own?.wanted ?? []).map((lock, index, all) => ({ ...lock, exclusive: index === all.length - 1 }));
      await locks.acquire(limiter, wanted, origin, signal);
      const writing = budgets.of(call.request.with({ method: 'PUT' }), call.options);
      if (isStream) await this.spacing.wait([call.budgets, writing].map(({ claims }) => claims[0].meter));
      const response = await next(unordered(call));
      const json = response.status === 200 ? await jsonOf(response) : undefined;
      if (json !== undefined) return new SheetCopy(json);
      settle(response);
    } catch (error) {
      if (!first.isGone) settle(Promise.reject(error));
    }
    this.writers.delete(first);
    first.conclude('keep');
    return undefined;
  }

  private async play(copy: SheetCopy): Promise<{ members: SheetWriter[]; unfit: SheetWriter[] }> {
    const { clock } = this.context;
    const members: SheetWriter[] = [];
    const startedAt = clock.elapsed();
    let bytes = 0;
    // Runs that have waited together come here in any order.
    const lagOf = ({ read }: SheetWriter): number => read.call.options.origin.job?.execution?.lagAt(startedAt) ?? 0;
    for (const writer of [...this.writers].sort((a, b) => lagOf(b) - lagOf(a))) {
      const isFull = clock.elapsed() - startedAt > LONGEST_GROUP_MS || bytes > LARGEST_GROUP_BYTES;
      if (members.length > 0 && (isFull || !copy.isSureFor(writer.keys.headerRow, writer.keys.name))) break;
      if (!this.writers.delete(writer)) continue;
      writer.copy = copy;
      writer.answered += 1;
      writer.read.settle(replyFor(writer.read.call, { status: 200, json: copy.read() }));
      const hasRun = await this.within(LONGEST_TURN_MS, writer.ran.promise);
      writer.copy = undefined;
      if (hasRun && !writer.isGone) {
        copy.commit();
        members.push(writer);
        bytes += writer.writes.reduce((sum, { call }) => sum + call.request.size, 0);
        continue;
      }
      copy.rollBack();
      if (!writer.isGone) return { members, unfit: [writer] };
      writer.conclude('keep');
    }
    return { members, unfit: [] };
  }

  /** A run that is by itself makes the very calls that it would without Headway. */
  private async sendOwn(writer: SheetWriter): Promise<true> {
    let verdict: Verdict = 'keep';
    for (const { call, next, settle } of writer.writes) {
      const sent = next(unordered(call));
      settle(sent);
      const status = await sent.then(
        (response) => response.status,
        () => 500,
      );
      if (status < 300) continue;
      verdict = 'again';
      break;
    }
    writer.conclude(verdict);
    return true;
  }

  /** Resolves with false if nothing has been written, and each must go alone to draw its own error. */
  private async sendTogether(members: SheetWriter[], copy: SheetCopy): Promise<boolean> {
    const all = members.flatMap(({ writes }) => writes);
    const [writes, addRows] = [all.filter(({ kind }) => kind === 'write'), all.filter(({ kind }) => kind === 'addRow')];
    const { title, read } = members[0] as SheetWriter;
    const url = (rest: string): URL =>
      new URL(`/v4/spreadsheets/${spreadsheetOf(read.call.request)}${rest}`, read.call.request.url);
    // Each has run on what those before it wrote, so none can be left out.
    const signal = AbortSignal.any(members.flatMap((each) => each.read.call.options.signal ?? []));
    const send = ({ call, next }: Waiting, joined: Joined, aboard: Waiting[]): Promise<HttpResponse> =>
      carry(unordered(call), next, { signal, join: () => joined, take: () => aboard.map((each) => each.call) });
    const lacking = copy.length - (copy.rowCount ?? 0);
    let [sent, outcome]: [number, HttpResponse | undefined] = [1, undefined];
    try {
      if (addRows[0] && lacking > 0) {
        const change = addRows[0].call.request.json as { requests: [{ appendDimension: object }] };
        const length = copy.rowCount === undefined ? addRows.length : lacking + SPARE_ROWS;
        const json = { requests: [{ appendDimension: { ...change.requests[0].appendDimension, length } }] };
        const added = await send(addRows[0], { method: 'POST', url: url(':batchUpdate'), json }, []).catch(
          () => undefined,
        );
        added?.discard();
        if (!added || added.status >= 300) return false;
        sent += 1;
      }
      const json = { valueInputOption: copy.inputOption ?? 'USER_ENTERED', data: copy.data(title) };
      outcome = writes[0] && (await send(writes[0], { method: 'POST', url: url('/values:batchUpdate'), json }, writes));
    } catch (error) {
      const isWithdrawn = signal.aborted && error === signal.reason;
      for (const { call, settle, kind } of isWithdrawn ? [] : all)
        settle(kind === 'write' ? Promise.reject(error) : replyFor(call, WRITTEN));
      for (const member of members) member.conclude(isWithdrawn ? 'afresh' : 'again');
      return true;
    }
    const status = outcome?.status ?? 200;
    if (status >= 400 && status < 500) {
      unload(writes.map(({ call }) => call));
      outcome?.discard();
      return false;
    }
    for (const { call, settle, kind } of all)
      settle(outcome && status >= 300 && kind === 'write' ? await copyFor(call, outcome) : replyFor(call, WRITTEN));
    outcome?.discard();
    for (const member of members) member.conclude(status < 300 ? 'keep' : 'again');
    this.countSaved(members, sent + (outcome ? 1 : 0));
    return true;
  }

  /** The group's own calls count as those of its first members. */
  private countSaved(members: SheetWriter[], sent: number): void {
    let uncounted = sent;
    for (const { read, answered, writes } of members) {
      const saved = answered + writes.length - uncounted;
      uncounted = Math.max(0, -saved);
      for (const observer of saved > 0 ? this.context.observers : []) observer.saved?.(read.call, saved);
    }
  }

  private async within<T>(ms: number, promise: Promise<T>): Promise<T | undefined> {
    const done = new AbortController();
    const late = sleep(this.context.clock, ms, done.signal).catch(() => {});
    return Promise.race([promise, late.then(() => undefined)]).finally(() => done.abort(true));
  }
}

/** The group holds the sheet's lock and keeps its runs in order, and a run that waited for others must not wait again. */
export function unordered(call: Call): Call {
  return { ...call, mergeable: undefined, isOrdered: true, options: { ...call.options, locks: undefined } };
}
