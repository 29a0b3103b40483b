import type { Plugin } from 'esbuild';
import { readFileSync } from 'node:fs';
import { basename } from 'node:path';

/** What the bundle changes in ssh2, by file. src/transport/internals.ts is the other half. */
const PATCHES = new Map<string, readonly (readonly [string, string])[]>([
  [
    'kex.js',
    [
      // The exchange classes are private to this file, so a subclass can only be made here.
      [
        "switch (kexType) {\n        case 'curve25519-sha256':",
        "switch (kexType) {\n        case 'mlkem768x25519-sha256':\n" +
          "          return new (args[1].hybridExchange(Curve25519Exchange))('sha256', ...args);\n" +
          "        case 'curve25519-sha256':",
      ],
    ],
  ],
  [
    'crypto.js',
    [
      // OpenSSH's limit. With ssh2's, a long command drops the connection before it can be refused with a reason.
      ['const MAX_PACKET_SIZE = 35000;', 'const MAX_PACKET_SIZE = 256 * 1024;'],
      // The native binding is compiled at install time, and the WebAssembly serves only a cipher that we do not offer.
      ["require('./crypto/build/Release/sshcrypto.node')", 'undefined'],
      ["POLY1305_WASM_MODULE = await require('./crypto/poly1305.js')();", 'return resolve();'],
    ],
  ],
  ['constants.js', [["require('cpu-features')()", 'undefined']]],
]);

/** Throws unless each text to replace is there exactly once, so that an upgrade of ssh2 cannot drop a patch quietly. */
export function patchSsh2(name: string, source: string): string {
  return (PATCHES.get(name) ?? []).reduce((text, [before, after]) => {
    const parts = text.split(before);
    if (parts.length !== 2) throw new Error(`ssh2's ${name} has changed: cannot patch ${JSON.stringify(before)}`);
    return parts.join(after);
  }, source);
}

export const patchedSsh2: Plugin = {
  name: 'patched-ssh2',
  setup(bundler) {
    bundler.onLoad({ filter: /ssh2\/lib\/protocol\/\w+\.js$/ }, ({ path }) => ({
      contents: patchSsh2(basename(path), readFileSync(path, 'utf8')),
    }));
  },
};
