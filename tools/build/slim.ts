import type { Plugin } from 'esbuild';
import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';

/* What the bundles leave out or put off. sshd starts `force` for every request, so each module loaded is paid for often. */

/** pino's destinations, transports and redaction. src/audit has pino make a line, and stores the line itself. */
const UNUSED_IN_PINO =
  /^(sonic-boom|worker_threads|on-exit-leak-free|@pinojs\/redact|\.\/(lib\/)?(transport|multistream))$/;

export const slimLibraries: Plugin = {
  name: 'slim-libraries',
  setup(bundler) {
    bundler.onResolve({ filter: UNUSED_IN_PINO }, ({ path, importer }) =>
      importer.includes('/node_modules/pino/') ? { path, namespace: 'left-out' } : undefined,
    );
    bundler.onLoad({ filter: /./, namespace: 'left-out' }, ({ path }) => ({
      contents: `module.exports = function () { throw new Error('${path} is left out by slim.config.ts'); };`,
    }));
    // yaml's build for Node cannot be tree-shaken, and reads process.env at every token.
    const yaml = dirname(createRequire(import.meta.url).resolve('yaml/package.json'));
    bundler.onResolve({ filter: /^yaml$/ }, () => ({ path: join(yaml, 'browser/index.js'), sideEffects: false }));
  },
};

/** Modules that build tables as they load, or import one that does, and that many requests never call. */
const RARELY_USED = /\/(ssh|autossh|destination|git|rsync|scp|sftp|options|presets)\.ts$/;
const USERS = /\/src\/(ssh\/argv\/call|judge\/(action|rules|route)|policy\/patterns|config\/settings)\.ts$/;

/** Loads each of those modules at the first call of one of its functions. Importing anything else from it fails the build. */
export const deferredModules: Plugin = {
  name: 'deferred-modules',
  setup(bundler) {
    bundler.onResolve({ filter: RARELY_USED }, ({ path, importer, resolveDir }) =>
      USERS.test(importer) ? { path: join(resolveDir, path), namespace: 'deferred' } : undefined,
    );
    bundler.onLoad({ filter: /./, namespace: 'deferred' }, ({ path }) => {
      const names = readFileSync(path, 'utf8').match(/(?<=^export function )\w+/gm) ?? [];
      const stubs = names.map((name) => `export const ${name} = (...args) => load().${name}(...args);`);
      const load = `let loaded; const load = () => (loaded ??= require(${JSON.stringify(path)}));`;
      return { contents: [load, ...stubs].join('\n'), resolveDir: dirname(path) };
    });
  },
};

/** Most policies hold no address, and `hook` has no other use for node:net. */
export const deferredNet: Plugin = {
  name: 'deferred-net',
  setup(bundler) {
    bundler.onResolve({ filter: /^node:net$/ }, ({ path, importer }) =>
      importer.includes('/src/policy/') ? { path, namespace: 'deferred-net' } : undefined,
    );
    bundler.onLoad({ filter: /./, namespace: 'deferred-net' }, () => ({
      contents: ['isIP', 'isIPv4', 'isIPv6']
        .map((name) => `export const ${name} = (text) => require('node:net').${name}(text);`)
        .join('\n'),
    }));
  },
};

/** No module of ours is imported for its effect. Saying so lets a bundle drop one of which it uses nothing. */
export const pureModules: Plugin = {
  name: 'pure-modules',
  setup(bundler) {
    bundler.onResolve({ filter: /^\.\.?\/.*\.ts$/ }, ({ path, resolveDir }) => ({
      path: join(resolveDir, path),
      sideEffects: false,
    }));
  },
};
