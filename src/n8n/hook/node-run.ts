import { setMaxListeners } from 'node:events';
import { systemClock } from '../../common/clock';
import { HeadwayError } from '../../common/errors';
import type { Priority } from '../../config/workflow-settings';
import { settingsFor, type WorkflowSettings } from '../../config/workflow-settings';
import { isRead } from '../../http/request';
import type { Attempt, Place } from '../../journal/attempt';
import type { GivenUpError } from '../../limiter/given-up';
import type { TrackedRun } from '../../limiter/order/tracked-run';
import type { Origin } from '../../limiter/origin';
import type { CallOptions, Merging, Observer } from '../../pipeline/call';
import { openedRuntime } from '../shared-runtime';
import { explainFailure } from './explain-failure';
import type { N8nContext, N8nNode } from './internals';
import { ItemCursor } from './item-cursor';
import { NodeJob } from './node-job';
import { continuesOnError, modelWithFallback, needsFresh, readsDatabase, subNodesOf } from './node-settings';
import { owesReply } from './owes-reply';
import { apisOf, isUsedByResponder } from './responders';
import { SheetLocks } from './sheet-locks';

// With more calls than this ahead, it is a bulk job, whoever is waiting for its end.
const MOST_URGENT_CALLS = 20;
// What a node does to log in is made afresh each time, since its reply does not keep.
const LOGS_IN = /\/(token|access_token|login|signin|authenticate)\/?(\?|$)/i;

/** One run of one node, with its sub-nodes: what its calls have in common. */
export class NodeRun {
  readonly node: N8nNode | undefined;
  readonly credentials: LoadedCredential[] = [];
  ended: boolean = false;
  /** Calls that have entered Headway and not yet left it. */
  pending: number = 0;
  /** Why Headway last gave up on one of its calls. */
  private failure: GivenUpError | undefined;
  /** Set if a sub-workflow of its has left calls undone. */
  unfinishedChild: unknown;
  /** To be called once for each call. */
  merging: (() => Merging) | undefined;
  /** The one that n8n has called the node with. */
  contextOfNode: N8nContext | undefined;
  tracer: Observer | undefined;
  cursor: ItemCursor | undefined;
  private waiting: AbortSignal | undefined;
  private stop: AbortSignal | undefined;
  private cancelDeadline: (() => void) | undefined;
  private endListeners: Set<() => void> | undefined;
  private shared: Origin | undefined;
  private described: NodeJob | undefined;
  /** By node context: a tool is run several times within its agent's run. */
  private locks: Map<N8nContext, SheetLocks | undefined> | undefined;

  constructor(
    readonly context: N8nContext,
    /** The run that started this one's workflow as a sub-workflow. */
    private readonly parent?: NodeRun,
    readonly execution?: TrackedRun,
    readonly attempt?: Attempt,
  ) {
    this.node = context.node;
  }

  get origin(): Origin {
    const { workflow, additionalData } = this.context;
    this.shared ??= {
      entrance: 'hook',
      workflowId: workflow?.id,
      workflowName: workflow?.name,
      executionId: additionalData?.executionId,
      node: this.node?.name,
      priority: this.priority(),
      mode: this.settings.mode,
      job: this.job,
      // Outside an execution it is a poll, a trigger or a list in the editor.
      needsFresh: !additionalData?.executionId || isTrigger(this.node) || needsFresh(this.node),
    };
    return this.shared;
  }

  get job(): NodeJob {
    const { execution, handlesErrors } = this;
    this.described ??= new NodeJob(this.context, { execution, maxWaitMs: this.settings.maxWait, handlesErrors });
    return this.described;
  }

  /** The model whose refusals the node answers by turning to another. */
  get firstModel(): N8nNode | undefined {
    return modelWithFallback(this.context.workflow, this.node);
  }

  /** What has to be known, or waited for, before the node runs. Undefined for most nodes. */
  prepare(onWait?: () => void): Promise<void> | undefined {
    const { node, execution, context } = this;
    if (!node || !execution) return undefined;
    if (execution.urgent && !owesReply(context)) execution.urgent = false;
    if (readsDatabase(node)) return this.followEarlierRuns(execution, node, onWait);
    const apis = [node, ...subNodesOf(context.workflow ?? {}, node)].flatMap(apisOf);
    if (apis.length === 0 || this.job.callsToCome <= 1 || owesReply(context)) return undefined;
    return isUsedByResponder(apis, execution, this.job.callsToCome > MOST_URGENT_CALLS).then((used) => {
      this.job.besideUrgent = used;
    });
  }

  /** `context` is that of the node or tool that makes the call. */
  locksFor(context: N8nContext, url: URL): CallOptions['locks'] {
    this.locks ??= new Map();
    if (!this.locks.has(context)) {
      const locks = SheetLocks.of(context.node);
      this.locks.set(context, locks);
      // A tool's result is recorded when it is done, long before its agent is.
      if (locks && context.node !== this.node) afterOutput(context, locks.held.release);
    }
    return this.locks.get(context)?.forCall(url);
  }

  /** Aborts when the execution is stopped or its time is up. */
  get signal(): AbortSignal | undefined {
    const { abortSignal, additionalData } = this.context;
    const deadline = additionalData?.executionTimeoutTimestamp;
    if (deadline === undefined) return abortSignal;
    // n8n checks the deadline of a sub-workflow, and of any execution on a 1.x worker, only between nodes.
    if (!this.stop) {
      const timeUp = new AbortController();
      const abort = (): void =>
        timeUp.abort(new HeadwayError('TIMED_OUT', 'The execution timed out while this call waited for its budget.'));
      if (deadline <= Date.now()) abort();
      else this.cancelDeadline = systemClock.after(deadline - Date.now(), abort, { background: true });
      this.stop = abortSignal ? AbortSignal.any([abortSignal, timeUp.signal]) : timeUp.signal;
    }
    return this.stop;
  }

  /** Ends the waiting of its calls. It also aborts when the node is interrupted. */
  get waitSignal(): AbortSignal | undefined {
    const { signal, attempt } = this;
    if (attempt && !this.waiting) {
      this.waiting = signal ? AbortSignal.any([signal, attempt.signal]) : attempt.signal;
      setMaxListeners(0, this.waiting);
    }
    return this.waiting ?? signal;
  }

  /** Someone is holding a connection open for its execution's answer. */
  get owesReply(): boolean {
    return this.parent && !this.parent.ended ? this.parent.owesReply : owesReply(this.context);
  }

  get isAttended(): boolean {
    return this.owesReply || (this.parent?.isAttended ?? this.context.mode === 'manual');
  }

  /** False if its workflow's own settings end a wait of this length. */
  mayWait(ms: number): boolean {
    const deadline = this.context.additionalData?.executionTimeoutTimestamp ?? Infinity;
    return this.settings.maxWait === undefined && (deadline === Infinity || Date.now() + ms < deadline);
  }

  /** The place in its journal of the call that it makes now. Undefined for a call that is not journaled. */
  nextPlace(method: unknown, url: unknown, isOwnClient?: boolean): Place | undefined {
    if (!this.attempt || this.ended || LOGS_IN.test(String(url))) return undefined;
    return this.attempt.nextPlace(isRead(String(method ?? 'GET').toUpperCase()) ? 'read' : 'write', isOwnClient);
  }

  /** Frees what a node that will never end has opened. */
  async abandon(): Promise<void> {
    await Promise.allSettled((this.contextOfNode?.closeFunctions?.splice(0) ?? []).map((close) => close()));
  }

  noteCall(): void {
    this.job.calls += 1;
    if (!this.cursor && this.contextOfNode && this.job.items.length > 1)
      this.cursor = new ItemCursor(this.contextOfNode);
    this.cursor?.noteCall();
  }

  readonly onGiveUp = (error: GivenUpError): void => {
    this.failure = error;
  };

  explain(error: unknown): void {
    if (this.failure) explainFailure(error, this.failure);
  }

  isStoppedBy(signal: AbortSignal): boolean {
    return signal === this.context.abortSignal;
  }

  /** Returns a function that removes the listener. */
  onEnd(listener: () => void): () => void {
    this.endListeners ??= new Set();
    this.endListeners.add(listener);
    return (): void => void this.endListeners?.delete(listener);
  }

  end(): void {
    this.ended = true;
    for (const locks of this.locks?.values() ?? []) locks?.held.release();
    if (this.pending === 0) this.cancelDeadline?.();
    for (const listener of this.endListeners ?? []) listener();
  }

  /** A sub-workflow has its caller's settings, where it states none of its own. */
  private get settings(): WorkflowSettings {
    const { mode, maxWait } = this.parent?.settings ?? {};
    return { mode, maxWait, ...settingsFor(openedRuntime()?.config ?? {}, this.context.workflow ?? {}) };
  }

  private get handlesErrors(): boolean {
    return continuesOnError(this.node) || this.parent?.handlesErrors === true;
  }

  private priority(): Priority | undefined {
    const inherited = this.parent && !this.parent.ended ? this.parent.origin.priority : undefined;
    const isSmall = this.job.callsToCome <= MOST_URGENT_CALLS;
    const priority = this.settings.priority ?? (owesReply(this.context) && isSmall ? 'high' : inherited);
    if (this.execution) this.execution.urgent = priority === 'high';
    return priority;
  }

  /** A lookup in a database is no call of ours, but it must not overtake an earlier run that we have delayed. */
  private async followEarlierRuns(execution: TrackedRun, { name }: N8nNode, onWait?: () => void): Promise<void> {
    const order = openedRuntime()?.limiter.order;
    execution.urgent = this.origin.priority === 'high';
    const read = { node: name, subject: this.job.subject };
    execution.reach(undefined);
    execution.noteCall(read);
    if (!this.job.waitLeft())
      await order?.stayBehind(execution, () => execution.namesToCheck(read), this.waitSignal, onWait);
  }
}

function afterOutput(context: N8nContext, listener: () => void): void {
  const tool = context as { addOutputData?(...args: unknown[]): unknown };
  const { addOutputData } = tool;
  tool.addOutputData = (...args: unknown[]): unknown => {
    listener();
    return addOutputData?.apply(context, args);
  };
}

function isTrigger(node: N8nNode | undefined): boolean {
  return node?.type.endsWith('Trigger') === true;
}

/** A credential that a node or sub-node has read during this run. */
export interface LoadedCredential {
  node: N8nNode | undefined;
  type: string;
  origin: Origin;
  /** What it sends changes with time, so it is known by its id. */
  rotates: boolean;
  oAuth2: boolean;
  /** Its OAuth client or service account. */
  app: string | undefined;
  /** A service account that has acted as itself throughout the run. n8n fetches it a token for each call. */
  actsAsItself: boolean;
  /** Its fields. An expression can make them differ from item to item. */
  values: Set<string>;
}
