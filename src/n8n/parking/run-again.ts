// What a node does when its execution comes to it a second time.
import { prepareReplay, prepareRetry } from '../../journal/again';
import type { CallJournal } from '../../journal/calls';
import type { NodeRecord } from '../../journal/execution-journal';
import type { Matching } from '../../journal/matcher';
import type { N8nNode } from '../hook/internals';
import { needsFresh } from '../hook/node-settings';
import type { Again } from './live-run';
import { callsInOrder, keepsState, scriptOf, writesWhereItRead } from './repeatable';

export type Course =
  | { kind: 'run' }
  /** It runs only to rebuild its state, and its record stays. */
  | { kind: 'rebuild' }
  | { kind: 'restore'; outcome: string }
  /** A person has said that its work is done, so it hands on its input. */
  | { kind: 'pass' }
  | { kind: 'halt'; reason: string; unrepeatable: boolean };

// With more reads than this behind it, a node is paging through a list, and starting afresh would lose that.
const MOST_READS_REDONE = 20;

/** `isLast` if this is the record of the node at which the execution stopped. */
export function courseOf(record: NodeRecord, node: N8nNode, again: Again | undefined, isLast: boolean): Course {
  const { outcome, failed, unrepeatable } = record;
  if (record.node !== node.name) {
    const reason = `It was to go on at node "${record.node}", but has come to "${node.name}".`;
    return { kind: 'halt', reason, unrepeatable: false };
  }
  if (keepsState(node)) return { kind: isLast ? 'run' : 'rebuild' };
  const isTriedAgain = isLast && failed && (!unrepeatable || again?.how !== 'resume');
  if (outcome !== undefined && !isTriedAgain) return { kind: 'restore', outcome };
  if (!unrepeatable || again?.how === 'retry') return { kind: 'run' };
  const answer = again?.how === 'replay' ? again.answer : undefined;
  if (answer) return { kind: answer.arrived === 'all' ? 'pass' : 'run' };
  const reason = `n8n crashed while node "${node.name}" ran, and it may have acted in ways that Headway cannot see.`;
  return { kind: 'halt', reason, unrepeatable: true };
}

/** Takes from the journal the calls that are to be made again, and says how the others are recognised. */
export function prepareCalls(calls: CallJournal, node: N8nNode, again: Again | undefined): Matching {
  const isOrdered = callsInOrder(node);
  let matching: Matching = { isOrdered };
  if (!again) return matching;
  if (again.how === 'replay') matching = prepareReplay(calls, isOrdered, again.answer);
  if (again.how === 'retry') matching = prepareRetry(calls, isOrdered);
  const entries = [...calls.entries.values()];
  const hasOnlyLooked = entries.length <= MOST_READS_REDONE && !entries.some(({ isWrite }) => isWrite);
  const choosesWhereToWrite = needsFresh(node) || scriptOf(node) !== undefined;
  if ((hasOnlyLooked && choosesWhereToWrite) || (again.how === 'retry' && writesWhereItRead(node))) {
    calls.forget(() => true);
  }
  return matching;
}
