// Traces as sentences, for n8n's editor, the log, the command and the dashboard alike.
import { counted, formatCount } from '../common/counts';
import { formatDuration } from '../common/units';
import {
  isNotable,
  type NodeTrace,
  type Progress,
  type Tally,
  type Trace,
  type TraceState,
  type WaitCause,
} from './trace';

const CAUSES: Record<WaitCause, (budget: string) => string> = {
  limit: (budget) => `Waiting for room in budget ${budget}`,
  refusal: (budget) => `Waiting because the API has refused a call on budget ${budget}`,
  hold: (budget) => `Waiting because someone has paused budget ${budget}`,
  order: () => 'Waiting for earlier executions to go first',
  restart: () => 'Waiting for n8n to start again',
};

const STATES: Record<TraceState, string> = {
  running: 'is running',
  parked: 'is parked, and goes on by itself',
  waiting: 'is waiting in n8n',
  success: 'has succeeded',
  error: 'has failed',
  stopped: 'was stopped',
  interrupted: 'was cut off when its process ended',
};

// The next call of a paced job is always a moment away.
const WORTH_TELLING_MS = 3_000;

/** `1,240 of 3,000 items`. */
export function describeDone({ done, total, unit }: Progress): string {
  return total === undefined ? counted(done, unit) : `${formatCount(done)} of ${counted(total, unit)}`;
}

export function describeTimeLeft({ finishesAt }: Progress, now: number): string | undefined {
  return finishesAt === undefined ? undefined : `About ${formatDuration(wholeSeconds(finishesAt - now))} left`;
}

export function describeWait({ wait }: Progress, now: number): string | undefined {
  if (!wait) return undefined;
  const nextMs = (wait.until ?? 0) - now;
  const next = nextMs >= WORTH_TELLING_MS ? `. The next call goes in ${formatDuration(wholeSeconds(nextMs))}` : '';
  return CAUSES[wait.cause](`"${wait.budget}"`) + next;
}

export function describeProgress(progress: Progress, now: number): string {
  const done = progress.done > 0 || progress.total !== undefined ? `${describeDone(progress)} done` : undefined;
  return sentences([describeWait(progress, now), done, describeTimeLeft(progress, now)]);
}

/** `tally` is that of one of the step's runs, or of all. */
export function describeTally(tally: Tally, { budget, refusal, failure }: NodeTrace): string {
  const { sent, refusals, resent, givenUp, saved, waitedMs, parks, revivals } = tally;
  const named = budget === undefined ? 'its turn' : `budget "${budget}"`;
  const again = resent > 0 ? `, and ${counted(resent, 'call')} then went through` : '';
  const hasWaited = waitedMs >= 500;
  return sentences([
    hasWaited && `Waited ${formatDuration(waitedMs)} for ${named}`,
    sent > 0 && `${counted(sent, 'call')} went out${hasWaited ? '' : ` on ${named}`}`,
    saved > 0 && `Merging saved ${counted(saved, 'call')}${hasWaited || sent > 0 ? '' : ` on ${named}`}`,
    refusals > 0 && `The API refused ${counted(refusals, 'attempt')} (${refusal})${again}`,
    parks > 0 && `The execution was parked ${times(parks)}`,
    revivals > 0 && `It went on after a crash ${times(revivals)}`,
    givenUp > 0 && `${counted(givenUp, 'call')} did not get through`,
    givenUp > 0 && failure?.replace(/\.$/, ''),
  ]);
}

export function describeState({ executionId, workflowName, state }: Trace): string {
  return `Execution ${executionId} of "${workflowName}" ${STATES[state]}.`;
}

export function isGoingOn({ state }: Trace): boolean {
  return state === 'running' || state === 'parked';
}

/** Each node that has something to tell or has made calls, in the order that they first ran. */
export function storyOf({ steps, workflowName }: Trace): { title: string; text: string }[] {
  return steps
    .filter(({ tally }) => isNotable(tally) || tally.sent > 0)
    .map((step) => {
      const place = step.workflowName === workflowName ? '' : ` in "${step.workflowName}"`;
      const runs = step.runs > 1 ? `, ${counted(step.runs, 'run')}` : '';
      return { title: `${step.node}${place}${runs}`, text: describeTally(step.tally, step) };
    });
}

/** Where it stands, if it has not run to its end. */
export function describePosition(trace: Trace, now: number): string | undefined {
  const { progress } = trace;
  if (!progress) return undefined;
  return isGoingOn(trace)
    ? `It is at node "${progress.node}". ${describeProgress(progress, now)}`.trim()
    : `It was at node "${progress.node}", with ${describeDone(progress)} done.`;
}

export function describeStop({ progress, steps }: Trace): string {
  const sent = steps.findLast(({ node }) => node === progress?.node)?.tally.sent ?? 0;
  const items = progress?.unit === 'item' ? `, for ${describeDone(progress)}` : '';
  return `The execution was stopped at node "${progress?.node}". ${counted(sent, 'call')} of that node had gone out${items}.`;
}

export const NO_TRACE =
  'Headway keeps a record for 14 days, and only of executions that waited over a second, were refused or had calls ' +
  'merged. For a sub-workflow, ask about the execution that called it.';

/** People paste `#123`, or the execution's address. */
export function executionIdIn(typed: string): string {
  return /\/executions\/([^/?#\s]+)/.exec(typed)?.[1] ?? typed.trim().replace(/^(ID)?\s*#/i, '');
}

function wholeSeconds(ms: number): number {
  return 1_000 * Math.max(1, Math.round(ms / 1_000));
}

function times(count: number): string {
  return count === 1 ? 'once' : counted(count, 'time');
}

function sentences(parts: (string | false | undefined)[]): string {
  return parts.flatMap((part) => (part ? `${part}.` : [])).join(' ');
}
