// Without a task runner, a script works on the execution's own items, and would find them changed when it runs again.
import { parseJson } from '../../common/json';
import type { EngineWorkflow, StackEntry } from './engine';
import { scriptOf } from './repeatable';

/** What a script may change in place, as it was. */
export interface ScriptInput {
  data: StackEntry['data'];
  staticData: unknown;
}

/** Undefined unless the node is a script that may make calls. */
export function copyScriptInput({ node, data }: StackEntry, workflow: EngineWorkflow): ScriptInput | undefined {
  if (!/helpers|\$http/.test(scriptOf(node) ?? '')) return undefined;
  try {
    return { data: structuredClone(data), staticData: parseJson(JSON.stringify(workflow.staticData)) };
  } catch {
    return undefined;
  }
}

export function restoreScriptInput(input: ScriptInput, entry: StackEntry, workflow: EngineWorkflow): void {
  entry.data = structuredClone(input.data);
  if (workflow.staticData?.__dataChanged) workflow.overrideStaticData?.(structuredClone(input.staticData));
}
