import type { Runtime } from '../../runtime/runtime';
import { isOn, takeFor } from '../hook/capabilities';
import { assertFiles, assertMethods, type Exports, eachModule, findCore, prototypeOf } from '../hook/internals';
import { roleOf } from '../hook/role';
import { Backlog } from './backlog';
import { answerParked, noteCallers } from './callers';
import { RUNNER_FILE } from './engine';
import { executionOf } from './executions';
import { leaveToWorkers } from './leave-to-workers';
import { Monitor } from './monitor';
import {
  endStopped,
  skipStalledJobs,
  spareFromEnqueued,
  spareFromMarking,
  spareFromRecovery,
  spareFromStalls,
} from './recovery';
import { journalRetries } from './retries';
import { journalSubWorkflows, reuseSubExecutions } from './sub-workflows';
import { assertRequester, REQUESTER_FILE } from './task-runner';
import { Waker } from './waker';

const NEEDED_FILES = [
  './workflow-runner',
  './active-executions',
  './executions/execution-recovery.service',
  './executions/execution.service',
  './services/ownership.service',
  './scaling/job-processor',
  './webhooks/webhook-helpers',
  '@n8n/db/dist/repositories/execution.repository',
];

/** Parks, wakes and revives the runs of one n8n process. */
export class Parking {
  private opened: Monitor | undefined;
  private waker: Waker | undefined;
  /** False in a second copy of the hook. */
  private isInstalled: boolean = false;

  constructor(private readonly opening: Promise<Runtime>) {}

  /** Undefined until the runtime is open, and on an n8n whose internals are not recognised. */
  get monitor(): Monitor | undefined {
    return isOn('parking') ? this.opened : undefined;
  }

  takeHold(): void {
    const { opening } = this;
    this.isInstalled = true;
    const onLoad = (file: RegExp, take: (exports: Exports) => void): void =>
      takeFor('parking', () => eachModule(file, take));
    const onClass = (
      file: RegExp,
      name: string,
      ...takes: ((prototype: object, runtime: Promise<Runtime>) => void)[]
    ): void =>
      onLoad(file, (exports) => {
        for (const take of takes) take(prototypeOf(exports, name), opening);
      });
    takeFor('parking', () => {
      assertFiles(...NEEDED_FILES);
      assertMethods(prototypeOf(findCore(), 'WorkflowExecute'), 'runNode', 'handleWaitingState');
      journalSubWorkflows(findCore(), executionOf);
    });
    onClass(RUNNER_FILE, 'WorkflowRunner', journalRetries, spareFromStalls);
    onClass(/[\\/]dist[\\/]active-executions\.js$/, 'ActiveExecutions', reuseSubExecutions, answerParked);
    onClass(/[\\/]execution-recovery\.service\.js$/, 'ExecutionRecoveryService', spareFromRecovery);
    onClass(/[\\/]repositories[\\/]execution\.repository\.js$/, 'ExecutionRepository', spareFromMarking);
    onClass(/[\\/]executions[\\/]execution\.service\.js$/, 'ExecutionService', endStopped, spareFromEnqueued);
    onClass(/[\\/]scaling[\\/]job-processor\.js$/, 'JobProcessor', skipStalledJobs);
    // These are not patched, but a run would fail on them only once it was parked.
    onClass(REQUESTER_FILE, 'LocalTaskRequester', assertRequester);
    onClass(/[\\/]ownership\.service\.js$/, 'OwnershipService', (service) =>
      assertMethods(service, 'getWorkflowProjectCached'),
    );
    onLoad(/[\\/]webhooks[\\/]webhook-helpers\.js$/, noteCallers);
    opening.then((runtime) => {
      // Nothing would wake what a one-off command had parked.
      if (!isOn('parking') || !['start', 'worker', 'webhook'].includes(roleOf())) return;
      this.opened = new Monitor(runtime);
      runtime.limiter.order.parked = new Backlog(runtime);
    }, ignore);
  }

  /** n8n has recovered from its last end. Before that, it would take a woken execution for a crashed one. */
  ready(): void {
    this.opening.then((runtime) => {
      if (!this.isInstalled || this.waker || roleOf() !== 'start' || !isOn('parking') || runtime.limiter.isStopping)
        return;
      this.waker = new Waker(runtime);
      this.waker.start();
    }, ignore);
  }

  /** Resolves once this process waits for no saved run of another. */
  async stop(graceMs: number): Promise<void> {
    this.waker?.stop();
    this.monitor?.stop(graceMs);
    if (this.monitor) await leaveToWorkers(await this.opening, graceMs);
  }
}

function ignore(): void {}
