import { type Clock, unlessAborted } from '../../common/clock';
import { at, listAt } from '../../common/json';
import { Attempt } from '../../journal/attempt';
import type { CallJournal } from '../../journal/calls';
import type { Matching } from '../../journal/matcher';
import { type MergeMemory, NodeMerging } from '../../merging/node-merging';
import { MergeQueues } from '../../merging/queues';
import type { Call } from '../../pipeline/call';
import type { Runtime } from '../../runtime/runtime';
import { isOn } from '../hook/capabilities';
import type { N8nContext } from '../hook/internals';
import { NodeRun } from '../hook/node-run';
import { scopes } from '../hook/scope';
import { followBacklog } from './backlog';
import type { Outcome } from './checkpoint';
import type { LiveRun } from './live-run';
import { mergePlanOf } from './merge-plan';
import { cancelTasks, hasTask } from './task-runner';

/** A wait before the node is called: until then on the monotonic clock, and until the meter has room. */
export interface Rest {
  meter: { key: string; name: string };
  until: number;
}

/** Why an attempt is given up for another. */
export type Interruption =
  | { kind: 'park' }
  /** A person must decide. */
  | { kind: 'halt' }
  /** The next begins here, after `rest`. `afresh` discards the journal. */
  | { kind: 'again'; rest?: Rest; afresh?: boolean };

export interface AttemptSetup {
  run: LiveRun;
  context: N8nContext;
  parent: NodeRun | undefined;
  calls: CallJournal;
  options: Matching;
  memory: MergeMemory;
  watch(): void;
  mayPark(): boolean;
}

/**
 * Runs a node once, so that it can be interrupted. An interrupted node is left waiting for ever on its calls. To fail
 * them instead would run its handling of errors, and its client's retries.
 */
export class NodeAttempt {
  readonly attempt: Attempt;
  readonly nodeRun: NodeRun;
  readonly clock: Clock;
  /** On the monotonic clock, when the node was called. */
  startedAt: number;
  /** Set while it rests. */
  resting: (Rest & { end(): void }) | undefined;
  interruption: Interruption | undefined;
  private merging: NodeMerging | undefined;
  private isFinishing: Promise<void> | undefined;
  private isOver: boolean = false;
  private onInterrupt: (() => void) | undefined;
  private onStopped: (() => void) | undefined;

  constructor(private readonly setup: AttemptSetup) {
    const { run, calls, options, context, parent } = setup;
    this.clock = run.runtime.clock;
    this.startedAt = this.clock.elapsed();
    this.attempt = new Attempt(calls, this, options);
    this.nodeRun = new NodeRun(context, parent, run.tracked, this.attempt);
    // With no call to go by, the crash may have come from anywhere in the node.
    if (!this.attempt.matcher && run.writer?.run.crashes) this.caughtUp();
    if (!isOn('merging')) return;
    this.nodeRun.merging = (): NodeMerging => {
      this.merging ??= this.startMerging();
      this.merging.calls += 1;
      return this.merging;
    };
  }

  watch(): void {
    if (!this.isOver) this.setup.watch();
  }

  saved(isWrite: boolean): Promise<void> | undefined {
    const { run } = this.setup;
    if (this.isOver || !run.isSaved) return undefined;
    this.caughtUp();
    if (isWrite) return run.flushed();
    run.writer?.setIdle(false);
    return undefined;
  }

  caughtUp(): void {
    this.setup.run.writer?.caughtUp();
  }

  mayOutwait({ options, budgets }: Call): boolean {
    const isStated = budgets.claims.some(({ meter }) => meter.rule.hasStatedMaxPause);
    const isOurs = options.origin.entrance === 'hook' && !options.seesRefusals;
    return !this.isOver && isOurs && (!isStated || this.setup.run.runtime.limiter.isStopping) && this.setup.mayPark();
  }

  restartAfresh(): void {
    this.interrupt({ kind: 'again', afresh: true });
  }

  interrupt(interruption: Interruption): void {
    if (this.interruption && interruption.kind === 'again') return;
    this.interruption = interruption;
    this.attempt.interrupt();
    this.onInterrupt?.();
  }

  /** Resolves with the node's outcome, or with nothing once it has been interrupted and has no call left on the wire. */
  async run(invoke: () => Promise<unknown>, rest: Rest | undefined, isStart: boolean): Promise<Outcome | undefined> {
    const { attempt, nodeRun } = this;
    const outcome = await new Promise<Outcome | undefined>((resolve) => {
      this.onInterrupt = (): void => resolve(undefined);
      if (this.interruption) return resolve(undefined);
      const end = (ended: Outcome | undefined): void => void this.finishMerging(ended).then(() => resolve(ended));
      this.onStopped = (): void => end(undefined);
      this.invoke(invoke, rest, isStart).then(
        (value) => (this.merging ? end({ value }) : resolve({ value })),
        (error: unknown) => this.finishCalls(error).then(() => end({ error })),
      );
    });
    this.merging?.close();
    if (this.interruption) await this.abandon();
    this.isOver = true;
    for (const { held, release } of attempt.open) if (typeof held === 'object') release?.();
    if (outcome && 'error' in outcome) nodeRun.explain(outcome.error);
    nodeRun.end();
    // Its result may rest on writes that were put off and never sent.
    if (this.isFinishing && nodeRun.signal?.aborted) return { error: nodeRun.signal?.reason };
    return this.interruption ? undefined : outcome;
  }

  private async invoke(invoke: () => Promise<unknown>, rest: Rest | undefined, isStart: boolean): Promise<unknown> {
    const { nodeRun } = this;
    if (rest) {
      const rested = new Promise<void>((end) => {
        this.resting = { ...rest, end };
      });
      this.watch();
      await this.setup.run.runtime.limiter.order.during(
        nodeRun.execution,
        { alone: false },
        unlessAborted(rested, nodeRun.waitSignal),
      );
      this.resting = undefined;
      this.startedAt = this.clock.elapsed();
    }
    const following = isStart && followBacklog(this.setup.run, nodeRun, () => this.watch());
    if (following) await following;
    const preparing = nodeRun.prepare(() => this.watch());
    if (preparing) await preparing;
    return this.interruption ? undefined : scopes.run({ run: nodeRun }, invoke);
  }

  /**
   * Without Headway, the calls that a failed node had started would have left long ago, so they still go. Not so those
   * of a task that has timed out.
   */
  private finishCalls(error: unknown): Promise<void> {
    const { attempt } = this;
    if (attempt.open.size > 0 && /Task execution timed out/i.test(String((error as Error | undefined)?.message))) {
      attempt.interrupt();
    }
    return attempt.closed();
  }

  private startMerging(): NodeMerging {
    const { run, context, memory } = this.setup;
    const plan = mergePlanOf(context, () => this.nodeRun.contextOfNode);
    const merging = new NodeMerging(queuesOf(run.runtime), plan, memory);
    void merging.stopped.promise.then(this.onStopped);
    return merging;
  }

  /** `outcome` is absent for a node that has been stopped at a call. */
  private async finishMerging(outcome: Outcome | undefined): Promise<void> {
    if (!this.merging || this.interruption || this.isFinishing) return this.isFinishing;
    const items = outcome && 'value' in outcome ? listAt(outcome.value, 'data', 0) : [];
    const hasFailed = (outcome !== undefined && 'error' in outcome) || at(items, 0, 'error') !== undefined;
    this.isFinishing = this.merging.finish(hasFailed).then((verdict) => {
      if (verdict === 'keep' && outcome) return;
      // An execution that has been stopped must not start its node again.
      if (!this.nodeRun.signal?.aborted) this.interrupt({ kind: 'again', afresh: verdict !== 'again' });
    });
    return this.isFinishing;
  }

  private async abandon(): Promise<void> {
    const executionId = this.setup.context.additionalData?.executionId ?? '';
    if (hasTask(executionId)) cancelTasks(executionId);
    await this.attempt.closed();
    await this.nodeRun.abandon();
  }
}

let queues: MergeQueues | undefined;

function queuesOf(runtime: Runtime): MergeQueues {
  queues ??= new MergeQueues(runtime);
  return queues;
}
