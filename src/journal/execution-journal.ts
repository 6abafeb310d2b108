import { type CallEvent, CallJournal } from './calls';

/** How one node run ended, as text that the hook can read. */
export interface NodeRecord {
  node: string;
  outcome?: string;
  failed?: boolean;
  /** The nodes after it have run already, without some of its calls. */
  isOnly?: boolean;
  /** It acts in ways that no journal sees, so it must not run a second time. */
  unrepeatable?: boolean;
}

export type ExecutionEvent =
  { checkpoint: string; step: NodeRecord } | { begin: NodeRecord } | { step: NodeRecord } | { ended: true } | CallEvent;

/** `of` is the id of an execution's journal. */
export type JournalEvent = ExecutionEvent & { of: string };

/** The id of the journal of a run's top execution. */
export const TOP = '';

/**
 * What it takes to go on with one execution: its data as some node began, how each node has ended since, and the calls
 * of the last. Saving the data anew for each node would be quadratic in a loop.
 */
export class ExecutionJournal {
  checkpoint: string | undefined;
  steps: NodeRecord[] = [];
  calls: CallJournal = new CallJournal();

  apply(event: ExecutionEvent): void {
    if ('checkpoint' in event) {
      this.checkpoint = event.checkpoint;
      this.steps = [event.step];
    } else if ('begin' in event) {
      this.steps.push(event.begin);
      this.calls = new CallJournal();
    } else if ('step' in event) this.steps[this.steps.length - 1] = event.step;
    else if (!('ended' in event)) this.calls.apply(event);
  }

  *events(of: string): Generator<JournalEvent> {
    const [step, ...later] = this.steps;
    if (this.checkpoint !== undefined && step) {
      yield { of, checkpoint: this.checkpoint, step };
      for (const begin of later) yield { of, begin };
    }
    for (const event of this.calls.events()) yield { of, ...event };
  }
}

/** The journals of one run, by their ids. */
export type Journals = Map<string, ExecutionJournal>;

export function fold(events: Iterable<JournalEvent>, journals: Journals = new Map()): Journals {
  for (const event of events) {
    const journal = journals.get(event.of) ?? new ExecutionJournal();
    if ('ended' in event) journals.delete(event.of);
    else journals.set(event.of, journal);
    journal.apply(event);
  }
  return journals;
}

/** One journal with those of its unfinished sub-workflows, as the events of a run that has it at the top. */
export function* eventsFrom(journals: Journals, id: string, as: string = TOP): Generator<JournalEvent> {
  const journal = journals.get(id);
  if (!journal) return;
  yield* journal.events(as);
  for (const { child } of journal.calls.entries.values()) if (child) yield* eventsFrom(journals, child, child);
}
