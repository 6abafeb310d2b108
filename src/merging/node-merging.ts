import { never } from '../common/clock';
import type { HttpResponse } from '../http/response';
import { nameOf, type TrackedRun } from '../limiter/order/tracked-run';
import type { Call, Merging, Next } from '../pipeline/call';
import { siteOf } from '../pipeline/order';
import { mergerOf } from '../vendors/merge';
import { onlyReads } from '../vendors/reply';
import type { Sender } from './batches';
import { keepsReadOrder, replyFor } from './carry';
import type { MergeQueues } from './queues';
import { SharedReads, serviceTokenOf } from './shared-reads';
import { sheetCallOf, sheetOf, spreadsheetOf } from './sheets/calls';
import { unordered } from './sheets/group';
import { type RowKeys, SheetWriter, type Verdict, withResolvers } from './sheets/writer';

/** What is known about a node's calls. A node of which nothing is known has only calls merged that wait together. */
export interface MergePlan {
  /** It is the Google Sheets node, and only reads, or appends and updates rows. */
  sheet?: 'reads' | 'writes';
  rowKeys?(): RowKeys;
  /** It awaits each write, and makes no call that depends on an accepted one's reply. So it can be run ahead of them. */
  runsAhead?: boolean;
  stopsOnError?: boolean;
  /** How many calls it starts before it awaits any. */
  callsAtOnce?: number;
  /** Its workflow writes nothing after it, so its reads need not keep their order. */
  onlyLooks?: boolean;
  /** Calls that take different ways to the vendor do not join. */
  route?: string;
}

/** What the attempts at one node run have in common. */
export class MergeMemory {
  passes: number = 0;
  isAlone: boolean = false;
  wantsFreshMetadata: boolean = false;
  /** Called when an attempt ends that was to go alone. */
  onRanAlone: (() => void) | undefined;
}

// Each pass takes the node over all its items, so one whose items keep failing goes on call by call.
const MOST_PASSES = 8;
const MOST_KEYS_ORDERED = 20;
// Each process has groups of its own. To keep the order of closer runs that write different rows would leave no groups.
const ROWS_APART_MS = 1_500;
const TOKEN_FRESH_MS = 5 * 60_000;
// These do not change what a call means.
const PLAIN_HEADER = /^(authorization|content-(type|length)|accept(-encoding)?|user-agent)$/;

/** The merging of one attempt at a node run. */
export class NodeMerging implements Merging, Sender {
  readonly isSequential: boolean;
  readonly stopsOnError: boolean;
  hasStopped: boolean = false;
  gaps: number = 0;
  /** Those that it has made so far, whether or not they can be merged. */
  calls: number = 0;
  /** Resolves if the node has been stopped at a call that cannot be put off. */
  readonly stopped: ReturnType<typeof withResolvers<void>> = withResolvers();
  private readonly deferred: { call: Call; send(): Promise<HttpResponse> }[] = [];
  private readonly isAlone: boolean;
  private writer: SheetWriter | undefined;
  private reads: SharedReads | undefined;
  private tokens: SharedReads | undefined;
  private sharedMetadata: string | undefined;
  private hasWritten: boolean = false;
  private isSending: boolean = false;
  /** It has run past a write that may have arrived, so nothing that it does from there on counts. */
  private awaitsPerson: boolean = false;

  constructor(
    private readonly queues: MergeQueues,
    private readonly plan: MergePlan,
    private readonly memory: MergeMemory,
  ) {
    this.isAlone = memory.isAlone;
    this.isSequential = plan.runsAhead === true && memory.passes < MOST_PASSES;
    this.stopsOnError = this.isSequential && plan.stopsOnError === true;
  }

  get isStarting(): boolean {
    return this.calls < (this.plan.callsAtOnce ?? 0);
  }

  applies({ budgets, request, adapter, options }: Call): boolean {
    if (!adapter.canRewrite || options.seesRefusals) return false;
    return (
      mergerOf(budgets.preset?.name, budgets.merge) !== undefined ||
      (this.plan.sheet !== undefined && serviceTokenOf(request) !== undefined)
    );
  }

  readonly share = (call: Call, next: Next): Promise<HttpResponse> => {
    const { plan, queues } = this;
    const { request, budgets, history } = call;
    const token = serviceTokenOf(request);
    if (token) {
      this.tokens ??= new SharedReads(queues.context, TOKEN_FRESH_MS);
      return this.tokens.send(token, call, next);
    }
    const spreadsheet = budgets.preset?.name === 'google-sheets' ? `${spreadsheetOf(request)} ` : undefined;
    const kind = spreadsheet && sheetCallOf(request)?.kind;
    if (spreadsheet && !kind && /:(batchUpdate|copyTo)$/.test(request.path)) {
      return next(call).finally(() => queues.metadata.forget(spreadsheet));
    }
    // A read that chooses where to write keeps its own turn, and so does a call with a time to keep.
    const goesSingly =
      plan.sheet === 'writes' || call.options.locks !== undefined || history.deadline !== undefined || budgets.pool;
    const mergeable = goesSingly ? undefined : mergerOf(budgets.preset?.name, budgets.merge)?.(request);
    const known = mergeable
      ? { ...call, mergeable, isOrdered: plan.onlyLooks && onlyReads(request, budgets.preset) }
      : call;
    if (plan.sheet !== 'reads' || request.method !== 'GET') return next(known);
    this.reads ??= new SharedReads(queues.context, Infinity);
    return this.reads.send(request.url.href, known, next);
  };

  defer(call: Call, send: () => Promise<HttpResponse>): Promise<HttpResponse> | undefined {
    const { writer, deferred } = this;
    if (this.awaitsPerson) return never();
    const placeholder = writer ? {} : this.isSequential ? call.mergeable?.placeholder : undefined;
    if (writer ? !writer.play(call) : placeholder === undefined) {
      if (!writer && deferred.length === 0) return undefined;
      this.stopped.resolve();
      return never();
    }
    deferred.push({ call, send });
    return Promise.resolve(replyFor(call, { status: 200, json: placeholder }));
  }

  passOver(call: Call): HttpResponse | undefined {
    const json = this.isSequential ? call.mergeable?.placeholder : undefined;
    this.awaitsPerson ||= json !== undefined;
    return json === undefined ? undefined : replyFor(call, { status: 200, json });
  }

  readonly group = (call: Call, next: Next): Promise<HttpResponse> => {
    const { writer, plan, memory } = this;
    const { request, budgets, history } = call;
    if (!plan.sheet || !spreadsheetOf(request)) return next(call);
    if (writer) return this.isSending ? writer.add(call, next) : writer.answer(call);
    const made = sheetCallOf(request);
    if (made?.kind === 'metadata' && !memory.wantsFreshMetadata) return this.shareMetadata(call, next);
    if (!onlyReads(request, budgets.preset) && made?.kind !== 'addRow')
      return next(call).then((response) => this.noteWritten(response));
    if (plan.sheet === 'reads') return this.queues.afterWriters(call).then(() => next(call));
    const joins = made?.kind === 'read' && !this.isAlone && history.deadline === undefined && !budgets.pool;
    return joins ? this.join(call, next, made.title) : next(call);
  };

  readonly batch = (call: Call, next: Next): Promise<HttpResponse> => {
    // Two executions that read together, and then write, would each miss what the other writes.
    const reader = keepsReadOrder(call) ? call.options.origin.executionId : '';
    return this.queues.batch(`${senderOf(call, this.plan)} ${reader} ${call.mergeable?.group}`).send(call, next, this);
  };

  /** The node has ended or been stopped. Sends the writes that were put off, and says whether its result stands. */
  async finish(hasFailed: boolean): Promise<Verdict> {
    const { memory, writer, deferred } = this;
    if (this.awaitsPerson) return never();
    this.isSending = true;
    const verdict = writer ? await this.finishGroup(writer) : deferred.length > 0 ? await this.sendDeferred() : 'keep';
    memory.passes += 1;
    memory.isAlone ||= verdict === 'alone';
    if (verdict !== 'keep' || !hasFailed || this.sharedMetadata === undefined || this.hasWritten) return verdict;
    // The sheet may have been added, renamed or replaced since.
    this.queues.metadata.forget(this.sharedMetadata);
    memory.wantsFreshMetadata = true;
    return 'afresh';
  }

  /** Its attempt is over, however that came about. */
  close(): void {
    if (this.isAlone) this.memory.onRanAlone?.();
  }

  /** A write that has failed on the way, or at the vendor, may have been made as well. */
  private noteWritten(response: HttpResponse): HttpResponse {
    this.hasWritten ||= response.status < 400 || response.status >= 500;
    return response;
  }

  private async shareMetadata(call: Call, next: Next): Promise<HttpResponse> {
    const { queues, plan } = this;
    const spreadsheet = `${spreadsheetOf(call.request)} `;
    const name = `${spreadsheet}${senderOf(call, plan)} ${call.request.url.search}`;
    // One with a time to keep cannot wait for another's reply.
    if (call.history.deadline !== undefined) return next(call);
    const { order } = queues.context.limiter;
    const { origin, signal } = call.options;
    const run = plan.sheet === 'reads' && plan.onlyLooks ? undefined : origin.job?.execution;
    const site = siteOf(queues.context, call, name);
    run?.reach(site);
    if (run) await order.stayBehind(run, () => run.sitesToCheck(), signal);
    const response = await queues.metadata.send(name, unordered(call), next, () => {
      this.sharedMetadata = spreadsheet;
    });
    // Runs that have waited for one reply go on together. Writers are parted when they join their group.
    if (run && plan.sheet === 'reads')
      await order.stayBehind(run, () => [...run.sitesToCheck(), run.nameToCheck(site)], signal);
    return response;
  }

  private async join(call: Call, next: Next, title: string): Promise<HttpResponse> {
    const { queues, plan, memory } = this;
    const { request, options, budgets } = call;
    const { order } = queues.context.limiter;
    const run = options.origin.job?.execution;
    const sheet = sheetOf(request) as string;
    const keys = plan.rowKeys?.() ?? { headerRow: 0, values: [] };
    if (run) await this.followEarlierWriters(run, call, sheet, keys);
    options.signal?.throwIfAborted();
    const { promise, resolve } = withResolvers<HttpResponse>();
    const ranAlone = new Promise<void>((done) => {
      memory.onRanAlone = done;
    });
    this.writer = new SheetWriter({ call, next, settle: resolve }, title, keys, ranAlone);
    void this.writer.ran.promise.then((hasRun) => hasRun || this.stopped.resolve());
    queues.sheet(`${sheet} ${senderOf(call, plan)}`).add(this.writer);
    return order.during(run, { alone: false, host: request.url.host, claims: budgets.claims }, promise);
  }

  /** The sheet's queue keeps the order only among the runs of this process that have reached it. */
  private async followEarlierWriters(run: TrackedRun, call: Call, sheet: string, { values }: RowKeys): Promise<void> {
    const { context } = this.queues;
    const { order } = context.limiter;
    const rows = values.slice(0, MOST_KEYS_ORDERED).map((value) => `${sheet} ${value}`);
    const site = siteOf(context, call, sheet);
    run.reach(site);
    for (const row of rows) run.noteCall(undefined, row);
    const { signal } = call.options;
    const rowNames = rows.map((row) => nameOf(row));
    // Not as one that waits alone, or a later writer in another process would not see that it has come to the sheet.
    await order.during(
      run,
      { alone: false },
      order.stayBehind(run, () => run.sitesToCheck(), signal),
    );
    await order.stayBehindParked(run, rowNames, signal);
    await order.followElsewhere(run, rowNames, signal);
    await order.followElsewhere(run, [run.nameToCheck(site)], signal, ROWS_APART_MS);
  }

  private async finishGroup(writer: SheetWriter): Promise<Verdict> {
    const isInTurn = writer.copy !== undefined;
    const sending = (isInTurn ? this.deferred : []).map(async ({ call, send }) => {
      const response = await send().catch(() => undefined);
      if (response && sheetCallOf(call.request)?.kind === 'write') this.noteWritten(response);
      response?.discard();
    });
    writer.ran.resolve(true);
    const run = writer.read.call.options.origin.job?.execution;
    const verdict = await this.queues.context.limiter.order.during(run, { alone: false }, writer.verdict.promise);
    await Promise.all(sending);
    return verdict;
  }

  /** One batch after another, as the node would have sent one call after another. */
  private async sendDeferred(): Promise<Verdict> {
    const { deferred } = this;
    for (let start = 0; start < deferred.length && !this.hasStopped; ) {
      const records = new Set<string>();
      const sending: Promise<unknown>[] = [];
      for (const { call, send } of deferred.slice(start, start + (deferred[start]?.call.mergeable?.most ?? 1))) {
        const { record, group } = call.mergeable ?? {};
        if (group !== deferred[start]?.call.mergeable?.group || (record !== undefined && records.has(record))) break;
        if (record !== undefined) records.add(record);
        sending.push(send().then((response) => response.discard()));
      }
      start += sending.length;
      await Promise.allSettled(sending);
      if (deferred[0]?.call.options.signal?.aborted) break;
    }
    return 'again';
  }
}

/** Calls merge only under one credential, and with the same headers. */
function senderOf({ budgets, options, request }: Call, { route }: MergePlan): string {
  const headers = Object.entries(request.headers).filter(([name]) => !PLAIN_HEADER.test(name));
  // A service account may act as a different person for each item.
  const token = options.signer || options.tokenVaries ? '' : request.headers.authorization;
  return nameOf(budgets.key, options.origin.credential?.id, token, route, JSON.stringify(headers.sort()));
}
