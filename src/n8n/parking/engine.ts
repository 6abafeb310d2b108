// The parts of n8n's engine and services that parking uses. None of them is a public interface.
import { type N8nAdditionalData, type N8nNode, type N8nWorkflow, n8nService } from '../hook/internals';

/** A node with its input, as it waits on an execution's stack. */
export interface StackEntry {
  node: N8nNode;
  data: { main?: unknown[] };
  metadata?: Record<string, unknown>;
  /** Set by whoever wakes the execution. */
  headway?: unknown;
}

export interface ExecutionData {
  waitTill?: Date;
  pushRef?: string;
  /** In queue mode, n8n 1 tells the main process nothing else of when an execution goes on. */
  parkedByHeadway?: true;
  parentExecution?: { executionId?: string; shouldResume?: boolean };
  resultData: {
    runData: Record<string, Task[] | undefined>;
    lastNodeExecuted?: string;
    error?: NodeFailure;
    metadata?: Record<string, string>;
  };
  executionData: { nodeExecutionStack: StackEntry[]; waitingExecution?: object; waitingExecutionSource?: object };
}

/** n8n's record of one node run. */
export interface Task {
  startTime: number;
  hints?: { message: string }[];
  error?: NodeFailure;
}

export interface NodeFailure {
  message?: string;
  description?: string;
  context?: { itemIndex?: number };
}

export interface WorkflowData {
  id: string;
  name: string;
  nodes: N8nNode[];
  connections: Record<string, Record<string, unknown> | undefined>;
}

/** What n8n hands to the handlers of an execution's end. */
export interface RunResult {
  status: string;
  waitTill?: Date | string;
  data: ExecutionData;
}

export type EndHandler = (result: RunResult) => Promise<void>;

/** n8n's `WorkflowExecute`. */
export interface Engine {
  mode: string;
  runExecutionData: ExecutionData;
  additionalData: N8nAdditionalData & {
    hooks?: {
      workflowData?: WorkflowData;
      handlers?: { workflowExecuteAfter?: EndHandler[]; nodeExecuteBefore?: ((node: string, task: Task) => void)[] };
    };
  };
}

export interface EngineWorkflow extends N8nWorkflow {
  staticData?: { __dataChanged?: boolean };
  overrideStaticData?(data: unknown): void;
}

/** What n8n's `WorkflowRunner` is given to start an execution. */
export interface StartData {
  executionMode: string;
  executionData: ExecutionData;
  workflowData: WorkflowData;
  projectId?: string;
  pushRef?: string;
  retryOf?: string;
}

export interface Runner {
  run(data: StartData, loadStaticData: boolean, realtime: boolean, existing?: unknown): Promise<string>;
  activeExecutions: {
    has(id: string): boolean;
    getPostExecutePromise(id: string): Promise<RunResult | undefined>;
    finalizeExecution(id: string, result?: RunResult): void;
  };
  executionRepository: Executions & { update(where: object, change: object): Promise<unknown> };
  /** In queue mode, once it has queued a job. */
  scalingService?: object;
  /** In n8n 2, which can keep an execution's data outside its database. */
  executionPersistence?: Executions;
}

interface Executions {
  updateExistingExecution(id: string, change: { data: ExecutionData }): Promise<unknown>;
  findSingleExecution(id: string, options?: object): Promise<{ status: string; data?: ExecutionData } | undefined>;
}

/** n8n never wakes an execution that waits until then, so without Headway it stays as it is. */
export const PARKED_TILL: Date = new Date('2999-04-29T00:00:00Z');
export const RUNNER_FILE: RegExp = /[\\/]dist[\\/]workflow-runner\.js$/;

export function isParked(result: RunResult | undefined): boolean {
  if (result?.status === 'waiting' && result.data?.parkedByHeadway) return true;
  return Boolean(result?.waitTill) && new Date(result?.waitTill as string).getTime() === PARKED_TILL.getTime();
}

let found: Runner | undefined;

export function runner(): Runner {
  found ??= n8nService<Runner>(RUNNER_FILE, 'WorkflowRunner');
  return found;
}

/** n8n waits no longer for the execution's job, and whoever waits for its answer is told that it is parked. */
export function answerAsParked(executionId: string): void {
  const data = { resultData: { runData: {} } } as RunResult['data'];
  runner().activeExecutions.finalizeExecution(executionId, { status: 'waiting', waitTill: PARKED_TILL, data });
}

/** Undefined if n8n has deleted it, or never saved it. */
export async function statusOf(executionId: string): Promise<string | undefined> {
  return (await runner().executionRepository.findSingleExecution(executionId))?.status;
}

/** Where this n8n keeps the data of its executions. */
export function storedExecutions(): Executions {
  const { executionPersistence, executionRepository } = runner();
  return executionPersistence ?? executionRepository;
}

export function readExecution(executionId: string): ReturnType<Executions['findSingleExecution']> {
  return storedExecutions().findSingleExecution(executionId, { includeData: true, unflattenData: true });
}

/** For an execution that no process runs. */
export async function setStatus(executionId: string, status: 'canceled' | 'crashed'): Promise<void> {
  if (!['waiting', 'running', 'new'].includes((await statusOf(executionId)) ?? '')) return;
  await runner().executionRepository.update({ id: executionId }, { status, waitTill: null, stoppedAt: new Date() });
}

/** How this n8n is told to go on with an execution instead of making a new one. Later versions check its status. */
export async function existing(executionId: string, expectedStatus: string): Promise<unknown> {
  const source = String(runner().activeExecutions.constructor);
  if (source.includes('expectedStatus')) return { executionId, expectedStatus };
  // Early versions of n8n 2 go on only with one that is waiting, and so with none that has crashed.
  if (source.includes('AlreadyResuming') && expectedStatus !== 'waiting') {
    const waiting = { status: 'waiting', waitTill: PARKED_TILL };
    await runner().executionRepository.update({ id: executionId, status: expectedStatus }, waiting);
  }
  return executionId;
}
