import { LRUCache } from 'lru-cache';
import type { Keys } from '../../config/keys';
import type { Rule } from '../../limiter/budget/rule';
import { type Meter, meterKey } from '../../limiter/meter';
import type { Quota } from '../../vendors/preset';

/** Whose meter it is. */
export interface Owner {
  /** All keys share it. */
  shared: boolean;
  key: string | undefined;
  /** Shown in place of the key's hash. */
  label?: string;
  /** Divides the owner's meter, as by channel. */
  part?: string;
  isPartSecret?: boolean;
}

const MOST_CACHED_METERS = 10_000;
const LONGEST_PART_SHOWN = 80;

/** Names meters, and remembers them, since that takes a hash. */
export class Meters {
  private readonly byRule: Map<Rule, { name: string; meters: LRUCache<string, Meter> }> = new Map();

  constructor(private readonly keys: Keys) {}

  /** `rule` must be the same object each time. */
  cached(name: string, rule: Rule, owner: Owner): Meter {
    const key = owner.shared ? undefined : owner.key;
    let known = this.byRule.get(rule);
    if (!known) {
      known = { name, meters: new LRUCache({ maxSize: MOST_CACHED_METERS, sizeCalculation: () => 1 }) };
      this.byRule.set(rule, known);
    }
    const { meters } = known;
    // Most rules have one name. A joined text would have to be built and hashed anew for every call.
    const id = name === known.name && !owner.part ? (key ?? '\n') : `\n${name}\n${key}\n${owner.part}`;
    let meter = meters.get(id);
    if (!meter) {
      meter = this.create(name, rule, owner);
      meters.set(id, meter);
    }
    return meter;
  }

  private create(name: string, rule: Rule, { shared, key, label, part, isPartSecret }: Owner): Meter {
    const hash = shared || key === undefined ? undefined : this.keys.hash(key);
    const id = hash ?? (shared ? 'all' : 'none');
    const whose = hash ? (label ?? `key ${hash.slice(0, 6)}`) : shared ? 'all' : 'no key';
    if (!part) return { key: meterKey(name, id), name, scope: whose, rule };
    const partHash = this.keys.hash(part);
    const shown = isPartSecret ? `#${partHash.slice(0, 6)}` : part.slice(0, LONGEST_PART_SHOWN);
    const scope = shared ? shown : `${whose}, ${shown}`;
    return { key: meterKey(name, `${id}|${partHash}`), name, scope, rule };
  }
}

export interface Claim extends Pick<Quota, 'settle' | 'observe' | 'perRecord'> {
  meter: Meter;
  /** An estimate, if the claim has `settle`. */
  cost: number;
  /** Its cost as it is now reckoned, if that can change while it waits. */
  reprice?: Quota['cost'];
  /** The name of the preset's quota that it stands for. */
  quota?: string;
  /** Another of the call's claims ramps up. Two ramps in a row would hold the call twice. */
  unramped?: boolean;
}
