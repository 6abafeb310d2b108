import { LRUCache } from 'lru-cache';

interface Delivery {
  /** That of its execution when it was sent. */
  position: number;
  at: number;
}

const MOST_REMEMBERED = 10_000;
// Executions that are closer than this might have written in either order without Headway.
const APART_MS = 1_000;

/**
 * The latest write of each node to each record, within one process. Later executions may pass one whose call is refused,
 * before it has shown what it will write to. This tells whether its write would then undo one of theirs.
 */
export class LatestWrites {
  // With `max`, every process would allocate room for all of them at its start.
  private readonly deliveries: LRUCache<string, Delivery> = new LRUCache({
    maxSize: MOST_REMEMBERED,
    sizeCalculation: () => 1,
  });

  note(name: string, delivery: Delivery): void {
    this.deliveries.set(name, delivery);
  }

  /** A write that was worked out from a read at `readAt` takes account of what had been delivered by then. */
  wouldBeUndone(name: string, position: number, readAt: number): boolean {
    const latest = this.deliveries.get(name);
    return latest !== undefined && latest.position > position + APART_MS && latest.at > readAt;
  }
}
