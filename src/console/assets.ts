import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Reply } from './exchange.ts';

const TYPES = {
  'console.css': 'text/css',
  'console.js': 'text/javascript',
  'player.css': 'text/css',
  'player.js': 'text/javascript',
  'icon.svg': 'image/svg+xml',
};

/**
 * Returns the static files by URL path. The build puts them beside the bundles, whose folder bin/hopgate passes as
 * `__dirname`.
 */
export function readAssets(): ReadonlyMap<string, Reply> {
  return new Map(
    Object.entries(TYPES).map(([name, type]) => [
      `/assets/${name}`,
      { headers: { 'content-type': `${type}; charset=utf-8` }, body: [readFileSync(join(__dirname, 'console', name))] },
    ]),
  );
}
