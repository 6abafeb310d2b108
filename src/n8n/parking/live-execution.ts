import { messageOf } from '../../common/errors';
import { at } from '../../common/json';
import { storable } from '../../dead-letters/table';
import { CallJournal, type Entry } from '../../journal/calls';
import { ExecutionJournal, type NodeRecord, TOP } from '../../journal/execution-journal';
import type { SavedRun } from '../../journal/table';
import { MergeMemory } from '../../merging/node-merging';
import { isError } from '../../pipeline/cache';
import type { N8nContext } from '../hook/internals';
import type { NodeRun } from '../hook/node-run';
import { continuesOnError } from '../hook/node-settings';
import { n8nWorkflow } from '../nodes/n8n-workflow';
import { Hints } from '../tracing/hints';
import { publisherOf } from '../tracing/publisher';
import type { NodeTracer } from '../tracing/tracer';
import { type Outcome, readCheckpoint, restoreOutcome, saveOutcome, takeCheckpoint } from './checkpoint';
import { type Engine, type EngineWorkflow, PARKED_TILL, type StackEntry } from './engine';
import type { Again, LiveRun } from './live-run';
import { NodeAttempt, type Rest } from './node-attempt';
import { parkedResult } from './parked-result';
import { Effects, keepsState } from './repeatable';
import { courseOf, prepareCalls } from './run-again';
import { copyScriptInput, restoreScriptInput, type ScriptInput } from './script-input';
import { failuresOf, haltOf, type Unfinished, unfinishedOf } from './unfinished';

export interface ExecutionSetup {
  run: LiveRun<LiveExecution>;
  engine: Engine;
  workflow: EngineWorkflow;
  journalId: string;
  /** The node run that started it as a sub-workflow, whether or not that waits for it. */
  parent: NodeRun | undefined;
  /** Set if it goes on from its journal. */
  again: Again | undefined;
  watch(): void;
  /** A node has failed and the workflow has gone on. */
  handled(execution: LiveExecution): Promise<void>;
}

/** The node run that an execution is at. */
interface Position {
  entry: StackEntry;
  effects?: Effects;
  input?: ScriptInput;
  /** Every further try ends like this. */
  fixed?: Outcome;
  again: Again | undefined;
}

// Each such letter holds all the execution's data, and a loop can make one in every round.
const MOST_HANDLED_BYTES = 64 * 1024 * 1024;

/** One execution, while this process runs it. It stands between n8n's engine and each node. */
export class LiveExecution {
  readonly run: LiveRun<LiveExecution>;
  readonly executionId: string;
  /** Set while it is in a node. */
  node: NodeAttempt | undefined;
  /** What its last node has left undone, for a letter. */
  unfinished: Unfinished | undefined;
  isParked: boolean = false;
  /** It has got past the node that it began with. */
  hasMovedOn: boolean = false;
  /** That of the node run that it is at. */
  tracer: NodeTracer | undefined;
  private readonly hints: Hints;
  private position: Position | undefined;
  /** The node runs that its journal records and that it has yet to come to again. */
  private recorded: NodeRecord[] = [];
  private savedStaticData: string | undefined;

  constructor(readonly setup: ExecutionSetup) {
    this.run = setup.run;
    this.executionId = setup.engine.additionalData.executionId ?? '';
    this.hints = new Hints(setup.engine);
  }

  get journal(): ExecutionJournal {
    const { journals } = this.run;
    const journal = journals.get(this.setup.journalId) ?? new ExecutionJournal();
    journals.set(this.setup.journalId, journal);
    return journal;
  }

  get facts(): Pick<SavedRun, 'workflow_id' | 'workflow_name' | 'execution_id' | 'node'> {
    const { id = '', name = '' } = this.setup.workflow;
    return {
      workflow_id: id,
      workflow_name: storable(name),
      execution_id: this.executionId,
      node: storable(this.entry?.node.name ?? ''),
    };
  }

  get entry(): StackEntry | undefined {
    return this.position?.entry;
  }

  get again(): Again | undefined {
    return this.position?.again;
  }

  get isInNode(): boolean {
    return this.node !== undefined;
  }

  /** Its node can be stopped here and run again. */
  get isRepeatable(): boolean {
    const { node, setup } = this;
    if (!node || node.attempt.hasLostWrite || setup.engine.runExecutionData.waitTill) return false;
    // Only its calls can stop a node, so one that is between two of them might yet run a tool.
    return !this.effects.possible || (!this.effects.happened && node.attempt.open.size > 0);
  }

  /** Takes the place of n8n's `runNode`, which `invoke` calls. */
  async runNode(entry: StackEntry, context: N8nContext, invoke: () => Promise<unknown>): Promise<unknown> {
    if (this.run.isTakenOver) return this.vanish();
    if (entry !== this.entry) {
      if (this.unfinished) await this.setup.handled(this);
      this.tracer?.end();
      this.tracer = this.run.tracer.begin(context, this.setup.journalId === TOP);
      const saving = this.moveTo(entry);
      if (saving) await saving;
    } else (this.position as Position).again = { how: 'retry' };
    const outcome = this.position?.fixed ?? (await this.attemptNode(context, invoke));
    if ('error' in outcome) throw outcome.error;
    return outcome.value;
  }

  /** Fails the execution without running the node, whatever that is set to do on an error. */
  refuse(entry: StackEntry, error: unknown): never {
    entry.node = { ...entry.node, onError: 'stopWorkflow', continueOnFail: false };
    throw new (n8nWorkflow().NodeOperationError)(entry.node as never, messageOf(error));
  }

  rebase(unrepeatable: boolean = this.effects.possible): void {
    const { engine, workflow } = this.setup;
    const { entry, input } = this.position as Position;
    const staticData = workflow.staticData?.__dataChanged ? (input?.staticData ?? workflow.staticData) : undefined;
    const names = this.run.parking?.names ?? this.run.tracked.names();
    const checkpoint = takeCheckpoint(engine, { ...entry, data: input?.data ?? entry.data }, { staticData, names });
    this.journal.apply({ checkpoint, step: { node: entry.node.name, unrepeatable, isOnly: this.isOnlyNode } });
  }

  private get isOnlyNode(): true | undefined {
    return (this.run.isOnlyOneNode && this.setup.journalId === TOP) || undefined;
  }

  private get effects(): Effects {
    const position = this.position as Position;
    position.effects ??= new Effects(this.setup.workflow, position.entry, this.setup.engine.runExecutionData);
    return position.effects;
  }

  private moveTo(entry: StackEntry): Promise<void> | undefined {
    const { run, journal, setup } = this;
    const { journalId: of } = setup;
    const isFirst = !this.position;
    if (isFirst && setup.again) this.resume();
    const step = this.recorded.shift();
    const isResumed = setup.again !== undefined && (step ? this.recorded.length === 0 : isFirst);
    this.position = {
      entry,
      again: isResumed ? setup.again : undefined,
      input: copyScriptInput(entry, setup.workflow),
    };
    this.unfinished = undefined;
    if (this.setup.workflow.connectionsByDestinationNode && hasSubNodes(setup.workflow, entry)) void this.effects;
    if (step && this.replay(step, isResumed)) return undefined;
    this.hasMovedOn ||= !isFirst && !step;
    if (!isResumed) {
      journal.calls.onChange = undefined;
      journal.calls = new CallJournal();
      journal.checkpoint = undefined;
    }
    journal.calls.onChange = (event): void =>
      run.emit({ of, ...event }, 'entry' in event && event.entry.reply !== undefined);
    if (!run.isSaved) return undefined;
    const begun = { node: entry.node.name, unrepeatable: this.effects.possible };
    if (step) run.emit({ of, step: begun }, false);
    else if (!isFirst) run.emit({ of, begin: begun }, true);
    else {
      this.rebase();
      run.emit({ of, checkpoint: journal.checkpoint as string, step: begun }, false);
    }
    return begun.unrepeatable ? run.flushed()?.catch(() => {}) : undefined;
  }

  private resume(): void {
    const { journal, setup, run } = this;
    this.recorded = journal.steps;
    journal.steps = [];
    if (!journal.checkpoint) return;
    const { staticData, names } = readCheckpoint(journal.checkpoint);
    if (staticData) setup.workflow.overrideStaticData?.(staticData);
    if (setup.journalId !== TOP || setup.again?.how !== 'resume' || !run.writer) return;
    const { store, clock, limiter, observers } = run.runtime;
    const { started_at: startedAt, budget, workflow_id: workflowId, workflow_name: workflowName } = run.writer.run;
    for (const observer of observers) observer.resumed?.({ entrance: 'hook', workflowId, workflowName }, budget);
    run.tracked.resume(startedAt, names, store.now() - startedAt, clock.elapsed());
    limiter.order.join(run.tracked);
  }

  /** Returns whether the node is done with. */
  private replay(record: NodeRecord, isLast: boolean): boolean {
    const { engine, workflow, again } = this.setup;
    const position = this.position as Position;
    const { entry } = position;
    const course = courseOf(record, entry.node, again, isLast);
    if (course.kind === 'halt') this.halt({ reason: course.reason, calls: [] }, course.unrepeatable);
    else if (course.kind === 'restore') position.fixed = restoreOutcome(course.outcome, engine, workflow, entry);
    else if (course.kind === 'pass') {
      position.fixed = { value: { data: [entry.data.main?.[0]] } };
      this.saveStep(position.fixed, false);
    }
    return course.kind !== 'run';
  }

  private async attemptNode(context: N8nContext, invoke: () => Promise<unknown>): Promise<Outcome> {
    const { run, setup, journal } = this;
    const position = this.position as Position;
    const { entry, again } = position;
    if (this.recorded.length > 0) return invoke().then((value) => ({ value }));
    this.unfinished = undefined;
    const options = prepareCalls(journal.calls, entry.node, again);
    const mayPark = (): boolean => run.canBeSaved && [...run.executions].every(({ isRepeatable }) => isRepeatable);
    const isStart = setup.journalId === TOP && !this.hasMovedOn && !setup.again;
    const memory = new MergeMemory();
    for (let rest: Rest | undefined; ; ) {
      const node = new NodeAttempt({
        run,
        context,
        parent: setup.parent,
        calls: journal.calls,
        options,
        memory,
        watch: setup.watch,
        mayPark,
      });
      this.node = node;
      node.nodeRun.tracer = this.tracer;
      if (run.parking) node.interrupt({ kind: 'park' });
      else if (run.isSaved) setup.watch();
      const outcome = await node.run(invoke, rest, isStart);
      const { interruption } = node;
      const ending = outcome ? await this.conclude(node, outcome) : await this.afterInterruption(node);
      this.node = undefined;
      if (ending) return ending;
      rest = interruption?.kind === 'again' ? interruption.rest : undefined;
      if (interruption?.kind === 'again' && interruption.afresh) journal.calls.forget(() => true);
      // What this attempt has read and sent belongs to the next as well.
      options.isRetry = false;
      if (position.again) position.again = { how: 'resume' };
      this.restoreInput();
    }
  }

  private async conclude({ attempt, nodeRun }: NodeAttempt, outcome: Outcome): Promise<Outcome> {
    const { node } = this.entry as StackEntry;
    const error = 'error' in outcome ? outcome.error : undefined;
    // n8n looks at the first item alone to decide on another try.
    const failed =
      'error' in outcome ||
      (node.retryOnFail === true && at(outcome.value, 'data', 0, 0, 'json', 'error') !== undefined);
    if (failed) {
      const showsError = ({ reply }: Entry): boolean => reply?.body !== undefined && isError(reply.body);
      attempt.markSuspects(showsError, {
        continues: continuesOnError(node),
        itemIndex: at(error, 'context', 'itemIndex'),
      });
    }
    if (attempt.givenUp.size > 0 || nodeRun.unfinishedChild) {
      this.unfinished = (nodeRun.unfinishedChild as Unfinished | undefined) ?? (await unfinishedOf(attempt));
    } else if (attempt.failures.size > 0 && ('error' in outcome || this.isOnlyNode)) {
      this.unfinished = await failuresOf(attempt, 'error' in outcome);
    }
    const mayBecomeLetter = this.unfinished !== undefined || (failed && Boolean(this.run.writer?.run.letter_id));
    const isAffordable = !continuesOnError(node) || this.run.handled.bytes < MOST_HANDLED_BYTES;
    if (mayBecomeLetter && isAffordable && this.run.facts) this.rebase(this.effects.happened);
    this.annotate(node.name, outcome);
    this.saveStep(outcome, failed);
    return outcome;
  }

  private annotate(node: string, outcome: Outcome): void {
    const tracer = this.tracer as NodeTracer;
    tracer.goesOn = 'value' in outcome && at(outcome.value, 'actions') !== undefined;
    const text = !tracer.goesOn && tracer.describe();
    if (!text) return;
    this.hints.show(node, text, outcome);
    if ('error' in outcome) publisherOf(this.run.runtime).measureNow(this.run);
  }

  /** Resolves with nothing if the node is to run again here. */
  private async afterInterruption({ interruption, attempt, nodeRun }: NodeAttempt): Promise<Outcome | undefined> {
    const { run, setup } = this;
    if (run.isTakenOver) return { value: this.vanish() };
    if (interruption?.kind === 'halt')
      return this.halt((nodeRun.unfinishedChild as Unfinished | undefined) ?? (await haltOf(attempt)));
    const { parking } = run;
    if (interruption?.kind !== 'park' || !parking) return undefined;
    if ([...run.executions].at(-1) === this && run.parkedChildren.size === 0) await publisherOf(run.runtime).park(run);
    this.restoreInput();
    this.rebase(false);
    if (setup.journalId !== TOP) run.parkedChildren.add(this.executionId);
    else if (!(await run.saveForParking(parking))) {
      run.parking = undefined;
      return run.isTakenOver ? { value: this.vanish() } : undefined;
    }
    this.isParked = true;
    this.tracer?.parked(parking.meter);
    setup.engine.runExecutionData.waitTill = PARKED_TILL;
    return { value: parkedResult(parking, run.tracer.progress, run.runtime) };
  }

  /** Fails the execution, whatever its node is set to do on an error. */
  private halt(unfinished: Omit<Unfinished, 'isUncertain'>, unrepeatable: boolean = false): Outcome {
    const position = this.position as Position;
    const { entry } = position;
    this.restoreInput();
    this.rebase(unrepeatable);
    this.unfinished = { ...unfinished, isUncertain: true };
    entry.node = { ...entry.node, onError: 'stopWorkflow', continueOnFail: false };
    position.fixed = { error: new (n8nWorkflow().NodeOperationError)(entry.node as never, unfinished.reason) };
    return position.fixed;
  }

  private vanish(): unknown {
    const { additionalData, runExecutionData } = this.setup.engine;
    additionalData.hooks?.handlers?.workflowExecuteAfter?.splice(0);
    runExecutionData.waitTill = PARKED_TILL;
    return { data: [[]] };
  }

  private saveStep(outcome: Outcome, failed: boolean): void {
    const { run, setup } = this;
    const entry = this.entry as StackEntry;
    // A node that sends its execution to sleep must do so again.
    if (!run.isSaved || keepsState(entry.node) || setup.engine.runExecutionData.waitTill) return;
    const text = saveOutcome(outcome, setup.engine, entry, this.changedStaticData());
    run.emit(
      {
        of: setup.journalId,
        step: { node: entry.node.name, outcome: text, failed, unrepeatable: this.effects.possible },
      },
      true,
    );
  }

  private changedStaticData(): unknown {
    const { staticData } = this.setup.workflow;
    const text = staticData?.__dataChanged ? JSON.stringify(staticData) : undefined;
    if (text === this.savedStaticData) return undefined;
    this.savedStaticData = text;
    return staticData;
  }

  private restoreInput(): void {
    const { entry, input } = this.position as Position;
    if (input) restoreScriptInput(input, entry, this.setup.workflow);
  }
}

function hasSubNodes(workflow: EngineWorkflow, { node }: StackEntry): boolean {
  return Object.keys(at(workflow.connectionsByDestinationNode, node.name) ?? {}).some((type) => type !== 'main');
}
