import { unlessAborted } from '../common/clock';
import { textAt } from '../common/json';
import type { HttpResponse } from '../http/response';
import { GivenUpError } from '../limiter/given-up';
import { LatestWrites } from '../limiter/order/latest-writes';
import { type CallSite, nameOf, type Read, type TrackedRun } from '../limiter/order/tracked-run';
import { type OrderedWrite, WriteOrder } from '../limiter/order/write-order';
import { NotYetError } from '../limiter/queue/deadline-queue';
import { onlyReads } from '../vendors/reply';
import type { Call, Next, Stage, StageContext, Turn } from './call';
import { withScope } from './grant';

// Lookups that are sent as POST, on APIs that no preset describes.
const LOOKUP_PATH = /(search|query|find|lookup|filter|list|graphql)[^/]*\/?$/i;
const LARGEST_COMPARED_BYTES = 64 * 1024;
// A shorter wait was for the store, or for a busy process.
const HELD_MS = 100;

/** Keeps a call behind the earlier executions and writes that it could otherwise overtake, and takes its node's locks. */
export function order(context: StageContext): Stage {
  const writes = new WriteOrder(context.clock);
  const latest = new LatestWrites();
  return (call: Call, next: Next): Promise<HttpResponse> => {
    const run = call.options.origin.job?.execution;
    const record = recordOf(call);
    const read = run && record === undefined ? readOf(context, call) : undefined;
    run?.reach(siteOf(context, call));
    run?.noteCall(read, record);
    if (record === undefined && !read && !call.options.locks) return next(call);
    const write = record === undefined ? undefined : writes.join(record, run);
    const sent = next({ ...call, turn: new CallTurn(context, call, read, write, latest) });
    return write ? sent.finally(() => write.end()) : sent;
  };
}

/** The place is the call's node, unless another is given. */
export function siteOf({ limiter }: StageContext, { request, budgets, options }: Call, place?: string): CallSite {
  const meters = (): string =>
    withScope(limiter, budgets)
      .claims.map(({ meter }) => meter.key)
      .join();
  return { place: place ?? `${options.origin.workflowId} ${options.origin.node}`, path: request.url.pathname, meters };
}

/** Names the record that a call replaces, changes or deletes. */
function recordOf({ request, budgets, mergeable }: Call): string | undefined {
  const { method, url, size } = request;
  if (method !== 'PUT' && method !== 'PATCH' && method !== 'DELETE') return undefined;
  if (mergeable?.record !== undefined) return `${budgets.key} ${mergeable.record}`;
  // Some APIs take every record at one address.
  const json = size <= LARGEST_COMPARED_BYTES ? request.json : undefined;
  return `${budgets.key} ${url.href} ${textAt(json, 'id') || textAt(json, 'records', 0, 'id')}`;
}

function readOf({ clock }: StageContext, { request, budgets, options }: Call): Read | undefined {
  const { job, node = '' } = options.origin;
  if (!job || (!onlyReads(request, budgets.preset) && !LOOKUP_PATH.test(request.path))) return undefined;
  const body = request.size <= LARGEST_COMPARED_BYTES ? request.body?.bytes : request.size;
  const { href, host, pathname } = request.url;
  return {
    request: `${budgets.key} ${href} ${body}`,
    host,
    path: pathname,
    node,
    at: clock.elapsed(),
    subject: job.subject,
  };
}

class CallTurn implements Turn {
  readonly follows: boolean;
  private readonly run: TrackedRun | undefined;
  private heldOn: string[] | undefined;
  private positionAtSending: number = Infinity;

  constructor(
    private readonly context: StageContext,
    private readonly call: Call,
    private readonly read: Read | undefined,
    private readonly write: OrderedWrite | undefined,
    private readonly latest: LatestWrites,
  ) {
    this.run = call.options.origin.job?.execution;
    this.follows = write?.mayGo === false;
  }

  async admit<Permits extends { exempt: boolean; giveBack(): void }>(
    acquire: () => Promise<Permits>,
  ): Promise<Permits> {
    const { call, write } = this;
    const { clock, limiter } = this.context;
    for (;;) {
      if (write || call.options.locks || limiter.order.mayHold(this.run)) await this.awaitTurn();
      if (write?.superseded || this.isStale()) throw new GivenUpError('superseded', call.budgets.claims[0].meter.name);
      const askedAt = clock.elapsed();
      const permits = await acquire();
      if (clock.elapsed() - askedAt < HELD_MS || permits.exempt) return permits;
      write?.held();
      this.heldOn = call.budgets.claims.map(({ meter }) => meter.key);
      // The queue may have lined it up with an execution that had come before it.
      if (call.options.locks?.held.any || !(await this.isAhead())) return permits;
      permits.giveBack();
    }
  }

  sending(): void {
    this.positionAtSending = this.position();
    this.write?.sending();
  }

  answered(response: HttpResponse | undefined): void {
    const kind = response?.verdict?.kind;
    if (kind === 'refused') this.write?.held();
    // A try that has failed is lost time too. Otherwise those that have queued behind it would seem to have come first.
    if (kind !== 'accepted') this.run?.fallBackTo(this.positionAtSending, this.context.clock.elapsed());
    const isDelivered = kind === 'accepted' && (response?.status ?? 0) < 400;
    this.write?.answered(isDelivered);
    if (isDelivered && this.write && this.run)
      this.latest.note(this.nameOfWrite(), { position: this.positionAtSending, at: this.context.clock.elapsed() });
  }

  private position(): number {
    const now = this.context.clock.elapsed();
    return now - (this.run?.lagAt(now) ?? 0);
  }

  /** Another node may write other fields of the record. */
  private nameOfWrite(): string {
    const { workflowId, node } = this.call.options.origin;
    return `${workflowId} ${node} ${this.write?.record}`;
  }

  /** Only after a refusal, at which stock n8n ends the execution unless its node is set to retry or to continue. */
  private isStale(): boolean {
    const { run, write, call } = this;
    if (!write || !run?.wasRefused || !run.isSmall) return false;
    return this.latest.wouldBeUndone(this.nameOfWrite(), this.position(), run.lastReadOf(call.request.url.pathname));
  }

  private async awaitTurn(): Promise<void> {
    const { run, write } = this;
    const { limiter } = this.context;
    const { locks, origin } = this.call.options;
    // The holder of a lock waits for no execution, since that one may be waiting for the lock.
    while (!locks?.held.holds(locks.wanted)) {
      if (run && (await this.isAhead())) {
        locks?.held.release();
        const following = this.bounded((signal) => limiter.order.follow(run, this.names(), signal));
        await (write ? write.yieldDuring(following) : following);
      }
      if (!locks || locks.wanted.length === 0) break;
      const locking = this.bounded((signal) => locks.held.acquire(limiter, locks.wanted, origin, signal));
      await limiter.order.during(run, { alone: false }, locking);
      if (await this.isAhead()) locks.held.release();
    }
    while (write && !write.mayGo) {
      await limiter.order.during(
        run,
        { alone: true },
        this.bounded((signal) => unlessAborted(write.turn(), signal)),
      );
    }
  }

  private isAhead(): Promise<boolean> | false {
    const { run, read, write } = this;
    if (!run || !(read ?? write)) return false;
    return this.context.limiter.order.isAhead(run, () => this.names());
  }

  private names(): string[] {
    const { run, read, write } = this;
    return read && run ? run.namesToCheck(read, this.heldOn) : [nameOf(write?.record), ...(run?.sitesToCheck() ?? [])];
  }

  private async bounded<T>(wait: (signal: AbortSignal | undefined) => Promise<T>): Promise<T> {
    const { history, options, budgets } = this.call;
    const { clock } = this.context;
    if (history.deadline === undefined) return wait(options.signal);
    const late = new AbortController();
    const giveUp = (): void => late.abort(new NotYetError(budgets.claims[0].meter.name));
    // A free lock takes a round trip, even for a call that has no time to wait.
    const cancel = clock.after(Math.max(HELD_MS, history.deadline - clock.elapsed()), giveUp);
    try {
      return await wait(options.signal ? AbortSignal.any([options.signal, late.signal]) : late.signal);
    } finally {
      cancel();
    }
  }
}
