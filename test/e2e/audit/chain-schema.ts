import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { z } from 'zod';
import { ROOT } from '../../support/paths.ts';

const { oneOf, dependencies, ...common } = JSON.parse(
  readFileSync(join(ROOT, 'config', 'audit-record.schema.json'), 'utf8'),
) as {
  oneOf: { properties: { event: { enum: string[] } }; required: string[] }[];
  dependencies: { seq: string[] };
};
const members = z.fromJSONSchema(common);

/** How a record departs from the published schema. zod reads all of it but the members that are required by case. */
export function schemaErrors(record: { readonly event: string }): string[] {
  const kinds = oneOf.filter(({ properties }) => properties.event.enum.includes(record.event));
  const required = kinds.flatMap((kind) => kind.required).concat('seq' in record ? dependencies.seq : []);
  return [
    ...(kinds.length === 1 ? [] : ['is not one kind of record']),
    ...required.filter((name) => !(name in record)).map((name) => `lacks ${name}`),
    ...(members.safeParse(record).error?.issues ?? []).map(({ path, message }) => `${path.join('.')} ${message}`),
  ].map((error) => `${record.event}: ${error}`);
}
