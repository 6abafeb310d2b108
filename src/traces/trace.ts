// What Headway has done in one execution, with the sub-workflows that it waits for. None of it is secret.

export interface Tally {
  /** Calls that the vendor took. */
  sent: number;
  refusals: number;
  /** Calls that went through after a refusal. */
  resent: number;
  givenUp: number;
  /** Calls that were not made, since they shared a reply or went in a batch. */
  saved: number;
  /** Parked time included. */
  waitedMs: number;
  parks: number;
  /** Crashes that it was revived after. */
  revivals: number;
}

/** All the runs of one node. */
export interface NodeTrace {
  workflowName: string;
  node: string;
  runs: number;
  /** The one that it last waited for, or else the one that it spent. */
  budget?: string;
  /** What the vendor last refused a call with. */
  refusal?: string;
  /** Why Headway last gave up on a call. */
  failure?: string;
  tally: Tally;
  /** The tally as it stood before the run that has yet to end. */
  before?: Tally;
}

/**
 * - limit: the budget has no room.
 * - refusal: the vendor has asked for a wait.
 * - hold: a person has paused the budget.
 * - order: earlier executions must go first.
 * - restart: n8n is stopping.
 */
export type WaitCause = 'limit' | 'refusal' | 'hold' | 'order' | 'restart';

/** How far the node or the loop that an execution is in has come. Times are on the store's clock. */
export interface Progress {
  workflowId: string;
  node: string;
  unit: 'item' | 'call';
  done: number;
  total?: number;
  /** The budgets that the rest will spend. */
  meters: { name: string; scope: string }[];
  wait?: { cause: WaitCause; budget?: string; until?: number };
  finishesAt?: number;
}

/** `waiting` is n8n's own, as at a Wait node. An `interrupted` execution's process has gone without a word. */
export type TraceState = 'running' | 'parked' | 'waiting' | 'success' | 'error' | 'stopped' | 'interrupted';

export interface Trace {
  executionId: string;
  workflowId: string;
  workflowName: string;
  state: TraceState;
  startedAt: number;
  updatedAt: number;
  steps: NodeTrace[];
  /** Absent once it has run to its end. */
  progress?: Progress;
  /** The letter that holds the rest of its work. */
  letterId?: string;
}

export const NO_TALLY: Tally = {
  sent: 0,
  refusals: 0,
  resent: 0,
  givenUp: 0,
  saved: 0,
  waitedMs: 0,
  parks: 0,
  revivals: 0,
};

const NOTABLE_WAIT_MS = 1_000;

export function addTallies(a: Tally, b: Tally, factor: number = 1): Tally {
  const sum = { ...a };
  for (const name of Object.keys(NO_TALLY) as (keyof Tally)[]) sum[name] += factor * b[name];
  return sum;
}

/** Whether there is anything to tell. */
export function isNotable({ refusals, givenUp, saved, waitedMs, parks, revivals }: Tally): boolean {
  return waitedMs > NOTABLE_WAIT_MS || refusals + givenUp + saved + parks + revivals > 0;
}
