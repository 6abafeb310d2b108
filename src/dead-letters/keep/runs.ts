// The letters of runs. What it takes to go on is in the run's journal, and the letter is what a person sees of that.
import { lettersIncident, raiseAlert, wholeBudget } from '../../alerts';
import type { JournalEvent } from '../../journal/execution-journal';
import { nameExecution, type SavedRun, setTouched } from '../../journal/table';
import { type JournalWriter, TakenOverError } from '../../journal/writer';
import type { GivenUpError } from '../../limiter/given-up';
import type { Database } from '../../storage/database';
import type { Services } from '../../storage/services';
import { type KeptRequest, Seal } from '../contents';
import type { LetterState } from '../letter';
import { Mask } from '../show/mask';
import { newRow, storable } from '../table';

export interface RunLetter {
  state: 'pending' | 'uncertain' | 'handled';
  reason: string;
  calls: KeptRequest[];
  error?: GivenUpError;
  /** They take the place of the run's journal. */
  events?: JournalEvent[];
  /** A retry of any of these in n8n goes on from the same journal. */
  executionIds: string[];
  facts?: Partial<SavedRun>;
}

/** Makes the run a letter, or puts the letter that it was back. Resolves with its id. */
export async function keepRunLetter(services: Services, writer: JournalWriter, letter: RunLetter): Promise<string> {
  const { node, workflow_name: workflow, execution_id: executionId } = { ...writer.run, ...letter.facts };
  const budget = wholeBudget(letter.error?.budget ?? letter.calls[0]?.budget ?? workflow);
  const text = `${new Mask().text(letter.reason)}\nThe first is from node "${node}" of workflow "${workflow}"`;
  const id = await save(services, writer, letter).catch((error: unknown) => {
    // Another process has the run, so nothing is lost.
    if (error instanceof TakenOverError) throw error;
    void raiseAlert(services, {
      incident: `unsaved:${budget}`,
      title: `Runs on "${budget}" could not be saved as letters`,
      text: `${text}, execution ${executionId}.\nThe log says why. A retry in n8n may repeat the writes that have arrived.`,
    });
    throw error;
  });
  // A refusal that needs a person has an alert of its own.
  if (letter.error?.why !== 'needsPerson') {
    void raiseAlert(services, {
      incident: lettersIncident('run', budget),
      title: `New dead letters for "${budget}"`,
      text: `${text}.\nSee them with "headway letters list".`,
    });
  }
  return id;
}

async function save(services: Services, writer: JournalWriter, letter: RunLetter): Promise<string> {
  const { state, calls, error, events, executionIds } = letter;
  const run = { ...writer.run, ...letter.facts };
  const origin = {
    workflowId: run.workflow_id,
    workflowName: run.workflow_name,
    executionId: run.execution_id,
    node: run.node,
  };
  const made = newRow('run', origin, new Mask().text(letter.reason), services.store.now());
  const id = run.letter_id ?? made.id;
  const [first] = calls;
  const about = first && {
    budget: error?.budget ?? first.budget,
    method: first.request.method,
    host: first.host,
    attempts: first.attempts,
    last_status: first.reply?.status ?? null,
  };
  const sealed = new Seal(services.keys).close(id, { kind: 'run', calls });
  // A letter that is put back with no calls goes on showing its old ones, but those are no uncertain writes.
  const hasNewContents = !run.letter_id || first !== undefined || state === 'uncertain';
  const again = {
    ...about,
    ...(hasNewContents && { bytes: sealed.length }),
    state,
    execution_id: made.execution_id,
    node: made.node,
    updated_at: made.updated_at,
    problem: made.reason,
  };
  await writer.write({
    row: { ...letter.facts, state: 'letter', owner: null, letter_id: id, replay: null, crashes: 0, restarts: 0 },
    snapshot: events,
    async also(transaction: Database, saved: SavedRun): Promise<void> {
      await setTouched(transaction, saved, []);
      for (const executionId of executionIds)
        await nameExecution(transaction, { id: saved.id, execution_id: executionId });
      await transaction
        .insertInto('letters')
        .values({ ...made, ...about, id, state, bytes: sealed.length })
        .onConflict((conflict) =>
          conflict.column('id').doUpdateSet((old) => ({ ...again, replays: old('letters.replays', '+', 1) })),
        )
        .execute();
      if (!hasNewContents) return;
      await transaction
        .insertInto('letter_contents')
        .values({ id, sealed, reply: null })
        .onConflict((conflict) => conflict.column('id').doUpdateSet({ sealed }))
        .execute();
    },
  });
  return id;
}

/** Says what has become of the run's letter, if it has one. */
export async function settleRunLetter(
  database: Database,
  run: SavedRun,
  state: LetterState,
  problem?: string,
): Promise<void> {
  if (!run.letter_id) return;
  await database
    .updateTable('letters')
    .set((old) => ({
      state,
      problem: problem ? storable(problem) : null,
      updated_at: Date.now(),
      replays: old('replays', '+', 1),
    }))
    .where('id', '=', run.letter_id)
    .execute();
}
