import type { Mode } from '../config/workflow-settings';
import { HttpResponse, type ResponseParts } from '../http/response';
import { GivenUpError } from '../limiter/given-up';
import type { Origin } from '../limiter/origin';
import { NotYetError } from '../limiter/queue/deadline-queue';
import { cache } from './cache';
import type { Adapter, Call, CallOptions, Journaling, Merging, Next, Stage, StageContext } from './call';
import { logGivenUp } from './call-logger';
import { keyPool } from './key-pool';
import { count, limit } from './limit';
import { order } from './order';
import { retry } from './retry';
import { signing } from './sign';

const MODES: Mode[] = ['off', 'observe', 'enforce'];

export interface PipelineServices extends StageContext {
  readonly pipeline: Pipeline;
}

/** A stage, and the calls that go through it if not all do. */
type StageUse = [stage: Stage, applies?: (call: Call) => unknown];

/** The one path that every entrance sends its calls through. */
export class Pipeline {
  private readonly paths: Record<Mode, Next>;
  private calls: number = 0;

  constructor(private readonly context: StageContext) {
    const { renew, sign } = signing(context);
    const enforcing: StageUse[] = [
      [(call, next) => next(call).catch((error: unknown) => this.giveUp(call, error))],
      [(call, next) => (call.options.merging as Merging).share(call, next), merges],
      [(call, next) => (call.options.journal as Journaling).pass(call, next), ({ options }) => options.journal],
      [(call, next) => (call.options.merging as Merging).group(call, next), merges],
      [cache(context), ({ budgets, options }) => budgets.longestCacheMs > 0 && !options.sentOnce],
      [order(context), ({ isOrdered }) => !isOrdered],
      [(call, next) => (call.options.merging as Merging).batch(call, next), ({ mergeable }) => mergeable],
      [keyPool(context), ({ budgets, options }) => budgets.pool && !options.sentOnce],
      [renew, ({ options }) => options.signer],
      [retry(context), ({ options }) => !options.sentOnce],
      [limit(context)],
      [sign, ({ options, isPooled }) => options.signer && !isPooled],
    ];
    // Its node may be parked for another call, and must not make this one again then.
    const recorded: StageUse = [
      (call, next) => (call.options.journal as Journaling).pass(call, next, true),
      ({ options }) => options.journal,
    ];
    this.paths = {
      enforce: chain(enforcing, guarded),
      observe: chain([recorded, [count(context)]], guarded),
      off: chain([recorded], guarded),
    };
  }

  /** False if none of a workflow's calls can be held, whatever their budget. */
  private mayEnforce({ mode }: Origin): boolean {
    const { config } = this.context;
    const isEnforcing = (budget: { mode?: Mode }): boolean => budget.mode === 'enforce';
    return mode ? mode === 'enforce' : isEnforcing(config) || Object.values(config.budgets).some(isEnforcing);
  }

  /** Where a workflow and a budget both state a mode, the one that does less wins. */
  modeOf(call: { url?: URL; budget?: string; origin?: Origin }): Mode {
    const [ofWorkflow, ofBudget] = [call.origin?.mode, this.context.budgets.modeOf(call)];
    if (!ofWorkflow || !ofBudget) return ofWorkflow ?? ofBudget ?? this.context.config.mode;
    return MODES.indexOf(ofWorkflow) < MODES.indexOf(ofBudget) ? ofWorkflow : ofBudget;
  }

  /** Resolves with the vendor's last reply, or with a 429 of Headway's if the call was never sent. */
  async send<Native>(given: Adapter<Native>, options: CallOptions): Promise<Native> {
    const { app, budget, origin } = options;
    const mode = this.modeOf({ url: given.request.url, budget, origin });
    if (mode !== 'enforce' && !this.mayEnforce(origin)) options.journal = undefined;
    const adapter = (mode === 'enforce' && given.isStreamed && (await given.captured?.())) || given;
    const request = app === undefined ? adapter.request : adapter.request.with({ app });
    const enteredAt = this.context.clock.elapsed();
    const maxWaitMs = options.maxWaitMs ?? origin.job?.waitLeft()?.ms;
    const deadline = maxWaitMs === undefined ? undefined : enteredAt + maxWaitMs;
    const history = {
      order: ++this.calls,
      enteredAt,
      deadline,
      sent: 0,
      spent: 0,
      sentAt: 0,
      last: undefined,
      refused: undefined,
    };
    try {
      const call = { request, options, adapter, history, budgets: this.context.budgets.of(request, options) };
      return adapter.deliver(await this.paths[mode](call));
    } finally {
      request.body?.close?.();
    }
  }

  private giveUp(call: Call, cause: unknown): HttpResponse {
    const { options, history, request } = call;
    const error = asGivenUp(call, cause);
    if (!(error instanceof GivenUpError)) {
      history.last?.discard();
      throw error;
    }
    for (const observer of this.context.observers) observer.gaveUp?.(call, error);
    logGivenUp(this.context.log, call, error.budget, error.message);
    options.onGiveUp?.(error);
    return history.last ?? new HttpResponse(request, unsentReply(error));
  }
}

/** What the caller gets for a call that was given up on before it was ever sent. */
export function unsentReply(error: GivenUpError): ResponseParts & { body: Buffer } {
  const headers: Record<string, string> = { 'content-type': 'application/json', 'headway-given-up': error.why };
  if (error.retryAfterMs !== undefined) headers['retry-after'] = String(Math.ceil(error.retryAfterMs / 1_000));
  const message = `Headway did not send this call. ${error.message}`;
  const body = Buffer.from(JSON.stringify({ message, error: { code: error.code, message } }));
  return { status: 429, statusText: 'Too Many Requests', headers, body };
}

function merges(call: Call): boolean | undefined {
  return call.options.merging?.applies(call);
}

function send({ adapter, request, history }: Call, signal?: AbortSignal): Promise<HttpResponse> {
  history.sent += 1;
  return adapter.send(request, signal);
}

function guarded(call: Call): Promise<HttpResponse> {
  const transmit = (): Promise<HttpResponse> => call.options.guard?.((signal) => send(call, signal)) ?? send(call);
  return call.options.journal?.sending()?.then(transmit) ?? transmit();
}

/** A call that has no time left under its workflow's settings is given up on like any other. */
export function asGivenUp({ options }: Call, cause: unknown): unknown {
  const late = cause instanceof NotYetError && options.maxWaitMs === undefined && options.origin.job?.waitLeft();
  return late ? new GivenUpError(late.why, cause.budget, undefined, cause.retryAfterMs) : cause;
}

function chain(stages: StageUse[], last: Next): Next {
  return stages.reduceRight(
    (next: Next, [stage, applies]): Next =>
      (call: Call): Promise<HttpResponse> =>
        !applies || applies(call) ? stage(call, next) : next(call),
    last,
  );
}
