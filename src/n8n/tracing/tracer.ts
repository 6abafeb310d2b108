import type { HttpResponse } from '../../http/response';
import type { GivenUpError } from '../../limiter/given-up';
import type { Meter } from '../../limiter/meter';
import type { TrackedRun } from '../../limiter/order/tracked-run';
import { type Call, type Observer, shownMeter } from '../../pipeline/call';
import type { Services } from '../../storage/services';
import { Pace } from '../../traces/pace';
import {
  addTallies,
  isNotable,
  NO_TALLY,
  type NodeTrace,
  type Progress,
  type Trace,
  type TraceState,
} from '../../traces/trace';
import { describeTally } from '../../traces/words';
import type { Verdict } from '../../vendors/reply';
import type { N8nContext } from '../hook/internals';
import { roundsDone } from './measure';

const MOST_STEPS = 200;

/** Keeps the trace of one run while this process has it. */
export class Tracer {
  /** Its top execution. */
  subject: Pick<Trace, 'executionId' | 'workflowId' | 'workflowName'> = {
    executionId: '',
    workflowId: '',
    workflowName: '',
  };
  progress: Progress | undefined;
  state: TraceState = 'running';
  /** The node runs under way, from the top execution's down. */
  readonly open: Set<NodeTracer> = new Set();
  private readonly steps: Map<string, NodeTrace> = new Map();
  private current: Pace | undefined;
  private jobStartedAt: number = 0;
  private doneBefore: number = 0;
  private isResumed: boolean = false;

  constructor(
    readonly services: Pick<Services, 'clock' | 'store'>,
    readonly tracked: TrackedRun,
  ) {}

  get pace(): Pace {
    this.current ??= new Pace(this.jobStartedAt, this.doneBefore);
    return this.current;
  }

  get isNotable(): boolean {
    for (const node of this.open) node.countWait();
    for (const { tally } of this.steps.values()) if (isNotable(tally)) return true;
    return false;
  }

  get trace(): Trace {
    const { subject, state, progress, tracked, services } = this;
    const steps = [...this.steps.values()];
    return { ...subject, state, startedAt: tracked.startedAt, updatedAt: services.store.now(), steps, progress };
  }

  begin(context: N8nContext, isTop: boolean): NodeTracer {
    const isInJob = this.jobStartedAt > 0 && (!isTop || roundsDone(context.workflow, context.runExecutionData));
    if (!isInJob) {
      // The first node after parking goes on with the job that was parked.
      this.doneBefore = this.isResumed && this.jobStartedAt === 0 ? (this.progress?.done ?? 0) : 0;
      this.jobStartedAt = this.services.clock.elapsed();
      this.current = undefined;
      if (this.doneBefore === 0) this.progress = undefined;
    }
    const node = new NodeTracer(this, context);
    this.open.add(node);
    return node;
  }

  /** With `create` false, only a step whose run has yet to end. */
  stepOf({ workflow, node }: N8nContext, create: boolean): NodeTrace | undefined {
    if (!create && this.steps.size === 0) return undefined;
    const [workflowName, name] = [workflow?.name ?? '', node?.name ?? ''];
    const key = `${workflowName}\n${name}`;
    const step = this.steps.get(key) ?? { workflowName, node: name, runs: 0, tally: { ...NO_TALLY } };
    if (step.before || !create) return step.before && step;
    if (this.steps.size < MOST_STEPS) this.steps.set(key, step);
    return Object.assign(step, { runs: step.runs + 1, before: { ...step.tally } });
  }

  /** Goes on from what an earlier part of the execution has stored. */
  resume({ steps, state, updatedAt, progress }: Trace): void {
    const awayMs = this.services.store.now() - updatedAt;
    for (const step of steps) {
      const away = { ...NO_TALLY, waitedMs: state === 'parked' ? awayMs : 0, revivals: state === 'running' ? 1 : 0 };
      const tally = step.before ? addTallies(step.tally, away) : step.tally;
      this.steps.set(`${step.workflowName}\n${step.node}`, { ...step, tally });
    }
    this.progress = progress && { ...progress, wait: undefined };
    this.isResumed = true;
  }
}

/** Counts what becomes of the calls of one node run, over all its attempts. */
export class NodeTracer implements Observer {
  private step: NodeTrace | undefined;
  /** The node will go on with this run later: after parking, or after its tools. */
  goesOn: boolean = false;
  private waitedMs: number;

  constructor(
    private readonly tracer: Tracer,
    readonly context: N8nContext,
  ) {
    this.waitedMs = this.waitedNow();
    this.step = tracer.stepOf(context, false);
  }

  answered(call: Call, response: HttpResponse, verdict: Verdict): void {
    const step = this.stepFor(call);
    const { history, budgets } = call;
    if (verdict.kind === 'refused') {
      step.tally.refusals += 1;
      step.refusal = verdict.reason;
      return;
    }
    step.tally.sent += 1;
    if (history.sent > 1 && response.status < 400) step.tally.resent += 1;
    this.tracer.pace.answered(budgets.claims, history.sentAt, this.tracer.services.clock.elapsed());
  }

  saved(call: Call, calls: number): void {
    this.stepFor(call).tally.saved += calls;
  }

  gaveUp(call: Call, { message }: GivenUpError): void {
    const step = this.stepFor(call);
    step.tally.givenUp += 1;
    step.failure = message;
  }

  waitsFor({ name }: Pick<Meter, 'name'>): void {
    this.stepFor().budget = name;
  }

  parked(meter: Pick<Meter, 'name'> | undefined): void {
    if (meter) this.waitsFor(meter);
    this.stepFor().tally.parks += 1;
    this.goesOn = true;
  }

  countWait(): void {
    const waitedMs = this.waitedNow();
    if (waitedMs > this.waitedMs) this.stepFor().tally.waitedMs += waitedMs - this.waitedMs;
    this.waitedMs = waitedMs;
  }

  /** Undefined if its run has nothing to tell. */
  describe(): string | undefined {
    this.countWait();
    const { step } = this;
    const tally = step && addTallies(step.tally, step.before ?? NO_TALLY, -1);
    return tally && isNotable(tally) ? describeTally(tally, step) : undefined;
  }

  end(): void {
    if (!this.tracer.open.delete(this)) return;
    this.countWait();
    if (this.step && !this.goesOn) this.step.before = undefined;
  }

  private waitedNow(): number {
    return this.tracer.tracked.waitedAt(this.tracer.services.clock.elapsed());
  }

  private stepFor(call?: Call): NodeTrace {
    this.step ??= this.tracer.stepOf(this.context, true) as NodeTrace;
    if (call) this.step.budget ??= shownMeter(call).name;
    return this.step;
  }
}
