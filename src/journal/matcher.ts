import { asArrived, type CallJournal, type Entry } from './calls';

export type Match =
  | { replay: Entry }
  /** It has not been made before. */
  | 'new'
  /** It is new if every recorded write turns up again, and may otherwise be one of them in other words. */
  | 'unknown'
  /** Another write stood in its place. */
  | 'diverged';

export interface Matching {
  /** The node makes its calls in the order of its items, whenever their replies come. */
  isOrdered?: boolean;
  /** It is a retry: reads are made afresh, and a write that fits no record is sent, as n8n would have sent it. */
  isRetry?: boolean;
  /** It is the replay of a letter. */
  isReplay?: boolean;
  /** A person has said that whatever stood in a write's place is that write. */
  trustsPlaces?: boolean;
  /** By place, what a person has said of the writes that fitted no record. */
  arrived?: Map<string, boolean>;
}

/** Tells which recorded call each call of a node that runs again is. */
export class Matcher {
  /** Recorded writes that have not turned up again, by their target. */
  private readonly writesLeft: Map<string, number> = new Map();
  private readonly byPlace: Map<string, Entry> = new Map();
  private readonly byDigest: Map<string, Set<Entry>> = new Map();
  /** Targets whose bodies have come out the same as before. */
  private readonly stable: Set<string> = new Set();
  /** The digests of the records that have answered a call which said something else. */
  private readonly takenByPlace: Set<string> = new Set();
  /** The target of a call that has just been sent again. */
  private resent: string | undefined;
  private hasDiverged: boolean = false;
  private hasReadAfresh: boolean = false;

  constructor(
    private readonly journal: CallJournal,
    private readonly how: Matching,
  ) {
    for (const entry of journal.entries.values()) {
      this.byPlace.set(entry.place, entry);
      this.byDigest.set(entry.digest, (this.byDigest.get(entry.digest) ?? new Set()).add(entry));
      if (entry.isWrite && !entry.isInference) this.count(entry.target, 1);
    }
  }

  get awaitsWrites(): boolean {
    return this.writesLeft.size > 0;
  }

  get isUsedUp(): boolean {
    return this.byPlace.size === 0;
  }

  match(call: Entry): Match {
    const { journal, how } = this;
    if (how.isRetry && !call.isWrite) {
      this.hasReadAfresh = true;
      return 'new';
    }
    const placed = this.byPlace.get(call.place);
    if (placed?.digest === call.digest) return this.take(placed, true);
    // Where the order is certain, a call with no record may well equal another, and is still a call of its own.
    const [equal] = placed || !how.isOrdered ? (this.byDigest.get(call.digest) ?? []) : [];
    if (equal) {
      journal.apply({ unordered: true });
      return this.take(equal, true);
    }
    if (call.isWrite && this.takenByPlace.has(call.digest)) {
      journal.apply({ unordered: true });
      return 'diverged';
    }
    // Bodies hold timestamps. But what a fresh read has put into a write is a real difference.
    const isPlaceEnough = !journal.unordered && placed?.target === call.target && !this.hasReadAfresh;
    if (placed && (isPlaceEnough || how.trustsPlaces)) return this.take(placed, false);
    const hasArrived = how.arrived?.get(call.place);
    if (hasArrived) return this.assume(call);
    if (this.isNew(call) || hasArrived === false) return 'new';
    if (journal.unordered) return this.awaitsWrites ? 'unknown' : 'new';
    this.hasDiverged ||= placed?.isWrite === true;
    return this.hasDiverged ? 'diverged' : 'new';
  }

  private isNew({ digest, target, isWrite, isInference }: Entry): boolean {
    const { journal, how, resent } = this;
    if (journal.unsent.has(digest)) this.resent = target;
    if (journal.unsent.has(digest) || !isWrite || isInference || how.isRetry || how.trustsPlaces) return true;
    // A call that now succeeds leads to others, and a node that awaits each makes them before any recorded one.
    return resent !== undefined && resent !== target && (this.stable.has(target) || !this.writesLeft.has(target));
  }

  private assume(call: Entry): Match {
    const entry = asArrived(call);
    this.journal.apply({ entry });
    this.count(call.target, -1);
    return { replay: entry };
  }

  private take(entry: Entry, isEqual: boolean): Match {
    if (this.byPlace.get(entry.place) === entry) this.byPlace.delete(entry.place);
    this.byDigest.get(entry.digest)?.delete(entry);
    if (entry.isWrite && !entry.isInference) this.count(entry.target, -1);
    if (isEqual) this.stable.add(entry.target);
    else this.takenByPlace.add(entry.digest);
    if (entry.isWrite) this.resent = undefined;
    return { replay: entry };
  }

  private count(target: string, change: number): void {
    const left = (this.writesLeft.get(target) ?? 0) + change;
    if (left > 0) this.writesLeft.set(target, left);
    else this.writesLeft.delete(target);
  }
}
