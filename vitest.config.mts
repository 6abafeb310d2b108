import { defineConfig } from 'vitest/config';
import { BaseSequencer, type TestSpecification } from 'vitest/node';

const HEAVY = /\/(parking\/(alone|workers)|differential|queue-mode)\.test\.ts$/;
// With SPLIT_N8N set, these files run on one version of n8n only. The differential suite and the editor's tests run on both.
const ON_N8N_1 = [
  ...['audit-fix', 'gateway', 'install', 'letters', 'memory', 'merging/jobs', 'nodes/community', 'parking/alone'],
  ...['parking/crashes', 'queue-mode', 'report', 'secrets', 'turns', 'vendors'],
];
const ON_N8N_2 = [
  ...['app-calls', 'apps', 'dashboard', 'http-request', 'merging/differential', 'nodes/hooked', 'nodes/workers'],
  ...['parking/workers', 'schedules', 'start'],
];
const elsewhere = Number.parseInt(process.versions.node, 10) >= 24 ? ON_N8N_1 : ON_N8N_2;

const HEAVY_EVERY = 4;

/** Vitest takes a short file for a quick one, and would run the heavy ones together at the end, where they starve each other. */
class HeavyApart extends BaseSequencer {
  override async sort(files: TestSpecification[]): Promise<TestSpecification[]> {
    const sorted = await super.sort(files);
    const heavy = sorted.filter(({ moduleId }) => HEAVY.test(moduleId));
    const rest = sorted.filter((file) => !heavy.includes(file));
    const first = Math.max(
      0,
      rest.findIndex(({ project }) => project.name === 'n8n'),
    );
    for (const [index, file] of heavy.entries()) rest.splice(first + index * HEAVY_EVERY, 0, file);
    return rest;
  }
}

export default defineConfig({
  test: {
    sequence: { sequencer: HeavyApart },
    projects: [
      {
        test: {
          name: 'unit',
          include: ['test/**/*.test.ts'],
          exclude: ['test/n8n/**'],
          testTimeout: 60_000,
          maxWorkers: 2,
          // The source loads some modules with `require` when it first needs them, which Vitest leaves to Node.
          execArgv: ['--require', 'tsx/cjs'],
        },
      },
      {
        test: {
          name: 'n8n',
          include: ['test/n8n/**/*.test.ts'],
          exclude: process.env.SPLIT_N8N ? elsewhere.map((name) => `test/n8n/${name}.test.ts`) : [],
          globalSetup: 'test/support/global-setup.ts',
          // These mostly wait for windows to pass. A starting n8n takes a whole core, so they follow the unit tests.
          maxWorkers: 3,
          sequence: { groupOrder: 1 },
          testTimeout: 180_000,
          hookTimeout: 180_000,
        },
      },
    ],
  },
});
