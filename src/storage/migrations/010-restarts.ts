import type { Database } from '../database';

export async function up({ schema }: Database): Promise<void> {
  await schema
    .alterTable('saved_runs')
    .addColumn('restarts', 'integer', (column) => column.notNull().defaultTo(0))
    .execute();
}
