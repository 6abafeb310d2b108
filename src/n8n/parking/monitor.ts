import { raiseAlert, wholeBudget } from '../../alerts';
import { messageOf } from '../../common/errors';
import { formatDuration } from '../../common/units';
import { settingsFor } from '../../config/workflow-settings';
import { DEFAULT_MAX_PAUSE_MS } from '../../limiter/budget/rule';
import { GivenUpError } from '../../limiter/given-up';
import type { Meter } from '../../limiter/meter';
import { outlookReader, UNUSED } from '../../limiter/outlook';
import type { Runtime } from '../../runtime/runtime';
import { executionSlots } from '../hook/slots';
import { startName, triggersOnlyFor } from './backlog';
import type { StackEntry } from './engine';
import type { LiveExecution } from './live-execution';
import type { LiveRun } from './live-run';
import type { NodeAttempt } from './node-attempt';
import { describeParking } from './parked-result';
import { scriptOf } from './repeatable';
import { type Outlooks, type Stall, type Survey, spentBudget, stallOf, survey } from './survey';
import { hasTask, runnerLimits } from './task-runner';

type Run = LiveRun<LiveExecution>;

/** What the runs that came before have taken, in one look. */
interface Crowd {
  outlooks: Outlooks;
  stalled: number;
  tasks: number;
}

const LOOK_EVERY_MS = 100;
// A shorter wait was for the store, or for a busy process.
const WAITED_MS = 150;
// No ramp holds a call for this long.
const LONGER_THAN_A_RAMP_MS = 2_000;
/** Parking and waking take a moment, so a shorter wait gains nothing by it. */
const WORTH_PARKING_MS = 5_000;
// A live execution takes about 10 MB.
const MOST_STALLED = 12;
const SHORTEST_TURN_MS = 30_000;
const TURN_MS_PER_CALL = 20;
const QUIET_MS = 200;
const DOUBT_AFTER_MS = 1_500;

/** Watches the runs that have calls open, and decides which are saved, parked or handed to a person. */
export class Monitor {
  private readonly watched: Set<Run> = new Set();
  private readonly mostStalled: number;
  private readonly toldLong: WeakSet<Run> = new WeakSet();
  private readonly savedAtStop: WeakSet<Run> = new WeakSet();
  private isDue: boolean = false;
  private graceEndsAt: number | undefined;

  constructor(private readonly runtime: Runtime) {
    this.mostStalled = Math.min(MOST_STALLED, Math.floor((executionSlots(process.argv, runtime.env) ?? Infinity) / 2));
  }

  watch(run: Run): void {
    this.watched.add(run);
    this.lookLater();
  }

  forget(run: Run): void {
    this.watched.delete(run);
  }

  /** n8n is stopping. A run whose caller waits may take `graceMs` to end. */
  stop(graceMs: number): void {
    const { clock } = this.runtime;
    this.graceEndsAt ??= clock.elapsed() + graceMs;
    // n8n 1 stops its task runner at once, which would fail them.
    for (const run of this.watched) {
      const script = [...run.executions].find(({ executionId }) => hasTask(executionId));
      if (script && !run.parking && (run.isSaved || run.tracked.waitedAt(clock.elapsed()) >= WAITED_MS))
        this.park(run, script, undefined);
    }
  }

  /** Whether a run that would survive a restart is still to be parked. */
  get hasSavedRuns(): boolean {
    return [...this.watched].some((run) => run.parking !== undefined || (run.isSaved && !this.savedAtStop.has(run)));
  }

  private lookLater(): void {
    if (this.isDue) return;
    this.isDue = true;
    const look = async (): Promise<void> => {
      await this.look().catch((error: unknown) => this.runtime.log.warn(`Runs cannot be parked: ${messageOf(error)}`));
      this.isDue = false;
      if (this.watched.size > 0) this.lookLater();
    };
    this.runtime.clock.after(LOOK_EVERY_MS, () => void look(), { background: true });
  }

  private async look(): Promise<void> {
    const crowd: Crowd = { outlooks: this.outlooks(), stalled: 0, tasks: 0 };
    for (const run of [...this.watched].sort((a, b) => a.tracked.startedAt - b.tracked.startedAt)) {
      if (run.parking || run.isTakenOver) continue;
      if (run.writer?.isBloated && run.canBeSaved) void run.save();
      const [execution, ...others] = [...run.executions].filter(({ node }) => node && !waitsForChild(node));
      if (execution?.node && !execution.node.interruption) await this.judge(run, execution, others.length === 0, crowd);
      else if (!run.isSaved && run.executions.size === 1) this.watched.delete(run);
    }
  }

  /** Each meter is read once for a look. The runs that ask about it later are taken to wait behind those before. */
  private outlooks(): Outlooks {
    const read = outlookReader(this.runtime.store);
    const asked = new Map<string, number>();
    return async (meter): ReturnType<Outlooks> => {
      const before = asked.get(meter.key) ?? 0;
      asked.set(meter.key, before + 1);
      const outlook = await read(meter).catch(() => UNUSED);
      return { outlook, ahead: Math.min(before, outlook.executions) };
    };
  }

  private async judge(run: Run, execution: LiveExecution, isOnly: boolean, crowd: Crowd): Promise<void> {
    const { clock, limiter } = this.runtime;
    const node = execution.node as NodeAttempt;
    const calls = survey(node.attempt.open);
    const quietMs = clock.elapsed() - node.attempt.activeAt;
    const isAtRest = calls.out + calls.waiting === 0;
    const isStillThere = (): boolean => execution.node === node && !node.interruption;
    if (calls.givenUp.length > 0 && isAtRest && quietMs >= QUIET_MS) {
      const stall =
        this.graceEndsAt === undefined ? await spentBudget(limiter, calls.givenUp, crowd.outlooks) : undefined;
      const isParked = (stall || this.graceEndsAt !== undefined) && isStillThere() && this.park(run, execution, stall);
      if (!isParked) for (const { release } of calls.givenUp) release?.();
      return;
    }
    if (!node.attempt.matcher?.awaitsWrites) for (const { release } of calls.unknown.splice(0)) release?.();
    if (calls.doubtful.length + calls.unknown.length > 0 && isAtRest && quietMs >= DOUBT_AFTER_MS) {
      for (const each of run.executions) each.node?.interrupt({ kind: 'halt' });
      return;
    }
    const stall = await this.stallOf(run, node, calls, crowd.outlooks);
    if (!isStillThere()) return;
    run.stall = stall;
    if (stall && stall.ms > 0) execution.tracer?.waitsFor(stall.meter);
    if (this.graceEndsAt !== undefined) return this.judgeStopping(run, execution, stall);
    const isWaiting = run.tracked.waiting || calls.doubtful.length > 0;
    if (calls.out === 0 && isWaiting && quietMs >= WAITED_MS) run.writer?.setIdle(true);
    if (!stall) return;
    const waitedMs = run.tracked.waitedAt(clock.elapsed());
    if (!run.isSaved && run.canBeSaved && (stall.ms > 0 || waitedMs >= LONGER_THAN_A_RAMP_MS)) void run.save();
    const isStalled = calls.out === 0 && isOnly;
    if (this.isRefusedByMaxPause(node, stall)) return;
    if (isOnly && this.mustPark(run, node, isStalled ? stall.ms : 0, crowd) && this.park(run, execution, stall)) return;
    if (stall.ms > DEFAULT_MAX_PAUSE_MS && isStalled)
      this.tellOfLongWait(run, stall, 'It cannot be parked, so it waits in memory');
    if (hasTask(execution.executionId)) this.spareTaskRunner(run, execution, stall, crowd);
  }

  /** Undefined unless it has waited for a moment. */
  private async stallOf(run: Run, node: NodeAttempt, calls: Survey, outlooks: Outlooks): Promise<Stall | undefined> {
    const { clock, limiter, store } = this.runtime;
    const now = clock.elapsed();
    const { behind } = run.tracked;
    if (behind && behind.runs > 0) {
      const ms = Math.max((await outlooks(behind.meter)).outlook.waitMs(behind.runs), behind.notBefore - store.now());
      // Nobody gains by its waiting in memory for runs that are not.
      const until = behind.notBefore > store.now() ? now + behind.notBefore - store.now() : undefined;
      return {
        meter: behind.meter,
        ms: node.nodeRun.owesReply ? Math.max(1, ms) : Math.max(ms, this.runtime.config.parkAfter + 1),
        until,
        isShared: false,
        expectedMs: ms,
      };
    }
    if (node.resting) {
      const { meter, until, end } = node.resting;
      const ms = Math.max(until - now, (await outlooks(meter)).outlook.waitMs(0));
      if (ms <= LOOK_EVERY_MS) end();
      return { meter, ms, isShared: false };
    }
    if (calls.waiting === 0 || run.tracked.waitedAt(now) < WAITED_MS) return undefined;
    const stalls = await Promise.all(calls.samples.map((call) => stallOf(limiter, call, outlooks, now)));
    return stalls.reduce((a, b) => (b.ms < a.ms ? b : a));
  }

  private mustPark(run: Run, { nodeRun, attempt }: NodeAttempt, stallMs: number, crowd: Crowd): boolean {
    const { config, clock } = this.runtime;
    const waitedMs = run.tracked.waitedAt(clock.elapsed());
    if (!nodeRun.mayWait(stallMs)) return false;
    if (stallMs > config.parkAfter && !attempt.journal.hasLostReads) return true;
    // Someone who waits for the answer, or watches in the editor, gets it for as long as it is near.
    if (waitedMs < LONGER_THAN_A_RAMP_MS && stallMs < WORTH_PARKING_MS) return false;
    if (nodeRun.isAttended || attempt.journal.hasLostReads || ++crowd.stalled <= this.mostStalled) return false;
    // Runs that wait a little for each of many calls fill the slots too. A long journal takes longer to replay.
    return (
      stallMs >= WORTH_PARKING_MS ||
      waitedMs >= Math.max(SHORTEST_TURN_MS, attempt.journal.entries.size * TURN_MS_PER_CALL)
    );
  }

  private judgeStopping(run: Run, execution: LiveExecution, stall: Stall | undefined): void {
    const graceMs = (this.graceEndsAt as number) - this.runtime.clock.elapsed();
    const { nodeRun } = execution.node as NodeAttempt;
    const mayEnd = nodeRun.owesReply && graceMs > 0 && scriptOf((execution.entry as StackEntry).node) === undefined;
    const hasWaited = run.tracked.waitedAt(this.runtime.clock.elapsed()) >= WAITED_MS;
    const isHeld = (stall !== undefined && stall.ms > (mayEnd ? graceMs : 0)) || (hasWaited && graceMs <= 0);
    if (isHeld || (run.isSaved && !mayEnd && !this.savedAtStop.has(run))) this.park(run, execution, stall);
    else if (graceMs <= 0 && !run.isSaved && run.canBeSaved) {
      // It runs on as it would without Headway, but the process may now be killed at any moment.
      this.savedAtStop.add(run);
      void run.save();
    }
  }

  /** A stated limit can ask for a longer wait than the user has allowed, just as a refusal can. */
  private isRefusedByMaxPause({ attempt }: NodeAttempt, { meter, ms }: Stall): boolean {
    const { rule, name } = meter as Partial<Meter>;
    if (!rule?.hasStatedMaxPause || ms <= rule.maxPauseMs || ms === Infinity) return false;
    const origin = [...attempt.open][0]?.call?.options.origin;
    this.runtime.limiter.reject(
      meter as Meter,
      new GivenUpError('maxPause', name ?? '', undefined, ms),
      origin?.executionId,
    );
    return true;
  }

  /** A script that waits holds one of the runner's few places, and its time limit runs. So it is stopped and run again. */
  private spareTaskRunner(run: Run, execution: LiveExecution, stall: Stall, crowd: Crowd): void {
    const { clock, env } = this.runtime;
    const { timeoutMs, places } = runnerLimits(env);
    const node = execution.node as NodeAttempt;
    const ageMs = clock.elapsed() - node.startedAt;
    const waitedMs = node.nodeRun.job.waitedMs;
    const isLate = ageMs + Math.min(stall.ms, 1_000) > timeoutMs * 0.6 && waitedMs > ageMs * 0.2;
    const isCrowding =
      waitedMs >= 1_000 && ++crowd.tasks > places / 2 && (stall.ms >= 1_000 || ageMs >= WORTH_PARKING_MS);
    if (!(isLate || isCrowding) || !execution.isRepeatable || node.attempt.journal.hasLostReads) return;
    if (isCrowding && !node.nodeRun.isAttended && stall.ms >= WORTH_PARKING_MS && this.park(run, execution, stall))
      return;
    const until = stall.until ?? clock.elapsed() + (isCrowding ? 1_000 : 0);
    node.interrupt({ kind: 'again', rest: { meter: stall.meter, until } });
  }

  /** Returns false if the run cannot be parked. */
  private park(run: Run, execution: LiveExecution, stall: Stall | undefined): boolean {
    const { store, clock, config, log } = this.runtime;
    const members = [...run.executions];
    if (!run.canBeSaved || !members.every(({ isRepeatable }) => isRepeatable)) return false;
    const { workflow } = (members[0] as LiveExecution).setup;
    const isCapped = settingsFor(config, workflow).concurrency !== undefined;
    const blocked =
      stall?.isShared && execution === members[0] ? triggersOnlyFor(workflow, execution.entry?.node.name ?? '') : [];
    const triggers = isCapped ? Object.keys(workflow.nodes ?? {}) : blocked;
    const names = [...run.tracked.names(), ...triggers.map((trigger) => startName(workflow.id, trigger))];
    const notBefore = stall?.until && store.now() + stall.until - clock.elapsed();
    const meter = stall?.meter;
    run.parking = { meter, notBefore, waitMs: stall?.expectedMs ?? stall?.ms ?? 0, names };
    for (const member of members) member.node?.interrupt({ kind: 'park' });
    const {
      workflow_name: name,
      workflow_id: workflowId,
      execution_id: executionId,
      node,
    } = (run.facts as NonNullable<Run['facts']>)();
    const told = describeParking(run.parking, this.runtime);
    log.info(`Parked execution ${executionId} of workflow "${name}" at node "${node}". ${told}`, {
      workflowId,
      executionId,
      budget: meter?.name,
    });
    if (stall && run.parking.waitMs > DEFAULT_MAX_PAUSE_MS && stall.ms < Infinity) this.alert(run, stall, told);
    return true;
  }

  private tellOfLongWait(run: Run, stall: Stall, why: string): void {
    if (this.toldLong.has(run) || stall.ms === Infinity) return;
    this.toldLong.add(run);
    const told = `${why} for about ${formatDuration(stall.ms)}, until budget "${stall.meter.name}" has room.`;
    this.runtime.log.warn(`Execution ${[...run.executions][0]?.executionId} is held. ${told}`, {
      budget: stall.meter.name,
    });
    this.alert(run, stall, told);
  }

  private alert(run: Run, { meter, ms }: Stall, told: string): void {
    const [top] = run.executions;
    void raiseAlert(this.runtime, {
      incident: `pause:${wholeBudget(meter.name)}`,
      title: `"${meter.name}" is spent for ${formatDuration(ms)}`,
      text: `The first to wait is execution ${top?.executionId} of workflow "${top?.setup.workflow.name}". ${told}`,
    });
  }
}

function waitsForChild({ attempt }: NodeAttempt): boolean {
  const [first] = attempt.open;
  return attempt.open.size === 1 && first?.entry.child !== undefined;
}
