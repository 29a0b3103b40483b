import { minVersion, satisfies } from 'semver';
import { expect, test } from 'vitest';
import lock from '../../../package-lock.json' with { type: 'json' };
import manifest from '../../../package.json' with { type: 'json' };

const LOCKED = Object.entries<{ version: string; engines?: { node?: string } }>(lock.packages);

// "overrides" in package.json holds back the packages under eslint's file cache, whose newer versions need Node 22.
test('every locked package supports the oldest Node that hopgate does, so npm gives no EBADENGINE warning', () => {
  const oldest = minVersion(manifest.engines.node)?.version ?? '';
  expect(oldest).toBe('20.19.0');
  const unsupported = LOCKED.filter(([, { engines }]) => !satisfies(oldest, engines?.node ?? '*'));
  expect(unsupported.map(([folder]) => folder)).toEqual([]);
});
