// Node runs with no n8n: plain functions whose calls go through the real journal and pipeline, as the hook's do.
import { setTimeout as sleep } from 'node:timers/promises';
import { FetchAdapter } from '../../src/adapters/fetch';
import { never } from '../../src/common/clock';
import { keepRunLetter, type RunLetter, settleRunLetter } from '../../src/dead-letters/keep/runs';
import { isRead } from '../../src/http/request';
import { type Answer, prepareReplay } from '../../src/journal/again';
import { Attempt, type AttemptHost } from '../../src/journal/attempt';
import type { CallJournal } from '../../src/journal/calls';
import { ExecutionJournal, TOP } from '../../src/journal/execution-journal';
import { JournaledCall } from '../../src/journal/journaled-call';
import type { Matching } from '../../src/journal/matcher';
import { finishRun, type SavedRun } from '../../src/journal/table';
import { JournalWriter } from '../../src/journal/writer';
import { TrackedRun } from '../../src/limiter/order/tracked-run';
import type { Origin } from '../../src/limiter/origin';
import { LiveRun } from '../../src/n8n/parking/live-run';
import { haltOf, type Unfinished, unfinishedOf } from '../../src/n8n/parking/unfinished';
import { claim } from '../../src/n8n/parking/wake';
import type { Runtime } from '../../src/runtime/runtime';

export const ORIGIN = {
  entrance: 'hook',
  workflowId: 'w1',
  workflowName: 'Sync',
  executionId: '1',
  node: 'Request',
} satisfies Origin;

/** Makes a POST unless `init` says otherwise. */
export type Send = (url: string, init?: RequestInit) => Promise<{ status: number; text: string }>;

export interface AttemptOptions extends Matching {
  origin?: Partial<Origin>;
  /** The values of the node's credentials. */
  secrets?: string[];
  saved?: AttemptHost['saved'];
}

const LOOK_EVERY_MS = 5;
const DOUBT_AFTER_LOOKS = 10;

/** `ended` gives what the node returned, or nothing if it was interrupted or has stopped for a person. */
export function startAttempt<T>(
  runtime: Runtime,
  journal: CallJournal,
  node: (send: Send) => Promise<T>,
  { origin, secrets = [], saved = () => undefined, ...matching }: AttemptOptions = {},
) {
  const host = { clock: runtime.clock, saved, watch() {}, caughtUp() {}, mayOutwait: () => false, restartAfresh() {} };
  const attempt = new Attempt(journal, host, matching);
  const send: Send = async (url, init) => {
    const adapter = FetchAdapter.of(fetch, url, { method: 'POST', ...init }) as FetchAdapter;
    const place = attempt.nextPlace(isRead(adapter.request.method) ? 'read' : 'write');
    const options = { origin: { ...ORIGIN, ...origin }, signal: attempt.signal, secrets: () => secrets };
    try {
      const response = await runtime.pipeline.send(adapter, { ...options, journal: new JournaledCall(attempt, place) });
      return { status: response.status, text: await response.text() };
    } catch (error) {
      if (attempt.isInterrupted) return never();
      throw error;
    }
  };
  let doubts = 0;
  const looking = setInterval(() => {
    const open = [...attempt.open];
    if (!attempt.matcher?.awaitsWrites) for (const each of open) if (each.held === 'unknown') each.release?.();
    doubts = open.length > 0 && open.every(({ held }) => held) ? doubts + 1 : 0;
    if (doubts >= DOUBT_AFTER_LOOKS) attempt.interrupt();
  }, LOOK_EVERY_MS);
  const interrupted = new Promise<undefined>((resolve) => {
    attempt.signal.addEventListener('abort', () => resolve(undefined));
  });
  const ended = Promise.race([node(send), interrupted]).finally(() => {
    clearInterval(looking);
    return attempt.closed();
  });
  return { attempt, ended };
}

/** A row that is not in the database yet. */
export function newRun(runtime: Runtime, state: SavedRun['state'], origin: Partial<Origin> = {}): SavedRun {
  const { workflowId, workflowName, executionId, node } = { ...ORIGIN, ...origin };
  const facts = { workflow_id: workflowId, workflow_name: workflowName, execution_id: executionId, node };
  return new LiveRun(runtime, new TrackedRun(workflowId), () => facts).newRow(state);
}

/** What an HTTP Request node sends for one item. It stands in for a checkpoint, so it must survive as JSON. */
export type ItemCall = [url: string, init?: { method?: string; headers?: Record<string, string>; body?: string }];

async function sendAll(runtime: Runtime, journal: ExecutionJournal, options: AttemptOptions) {
  const calls: ItemCall[] = JSON.parse(journal.checkpoint as string);
  const node = (send: Send) => Promise.all(calls.map((call) => send(...call)));
  const { attempt, ended } = startAttempt(runtime, journal.calls, node, { ...options, isOrdered: true });
  if (!(await ended)) return { ...(await haltOf(attempt)), isUncertain: true };
  return attempt.givenUp.size > 0 ? unfinishedOf(attempt) : undefined;
}

function letterOf(left: Unfinished, journal: ExecutionJournal, { execution_id }: SavedRun): RunLetter {
  const state = left.isUncertain ? 'uncertain' : 'pending';
  return { ...left, state, events: [...journal.events(TOP)], executionIds: [execution_id] };
}

/** Runs a node that starts all its calls at once. If any is given up on, resolves with the id of the run's letter. */
export async function runItems(
  runtime: Runtime,
  calls: ItemCall[],
  { letter, ...options }: AttemptOptions & { letter?: Partial<RunLetter> } = {},
): Promise<string | undefined> {
  const run = newRun(runtime, 'letter', options.origin);
  const journal = new ExecutionJournal();
  journal.apply({ checkpoint: JSON.stringify(calls), step: { node: run.node } });
  const left = await sendAll(runtime, journal, options);
  return (
    left && keepRunLetter(runtime, new JournalWriter(runtime, run), { ...letterOf(left, journal, run), ...letter })
  );
}

/** Takes a run that a replay has offered, as n8n would. Undefined if there is none. */
export async function takeReplay(runtime: Runtime) {
  const runs = (await runtime.database()).selectFrom('saved_runs').selectAll().orderBy('started_at');
  const found = await runs.where('state', '=', 'parked').limit(1).executeTakeFirst();
  const woken = found && (await claim(runtime, found, {}));
  if (!woken) return undefined;
  const answer: Answer | undefined = JSON.parse(woken.replay as string) ?? undefined;
  const live = new LiveRun(runtime, new TrackedRun(woken.workflow_id), undefined);
  await live.claim({ id: woken.id, token: woken.token, again: { how: 'replay', answer } });
  return { answer, writer: live.writer as JournalWriter, journal: live.journals.get(TOP) as ExecutionJournal };
}

/** Goes on with the letters of `runItems` as they are replayed, until the function that it returns is called. */
export function serveReplays(runtime: Runtime): () => Promise<void> {
  let isStopped = false;
  const goOn = async ({ answer, writer, journal }: NonNullable<Awaited<ReturnType<typeof takeReplay>>>) => {
    const left = await sendAll(runtime, journal, prepareReplay(journal.calls, true, answer));
    if (left) await keepRunLetter(runtime, writer, letterOf(left, journal, writer.run));
    else {
      await writer.write({
        also: (transaction, run) =>
          settleRunLetter(transaction, run, 'delivered').then(() => finishRun(transaction, run)),
      });
    }
    writer.close();
  };
  const serving = (async () => {
    while (!isStopped) {
      const taken = await takeReplay(runtime);
      await (taken ? goOn(taken) : sleep(LOOK_EVERY_MS));
    }
  })();
  return () => {
    isStopped = true;
    return serving;
  };
}
