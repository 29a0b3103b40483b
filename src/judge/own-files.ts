import { pathMayMatch, pathsIn, type PathPattern } from '../policy/paths.ts';
import type { Policy } from '../policy/policy.ts';
import { baseName, hasHole, textOf, type Word } from '../shell/word.ts';

/** Where sshd writes the key that a connection logged in with. */
const AUTH_FILE: PathPattern = { text: '/tmp/sshauth.*', segments: [['tmp'], ['sshauth.', '']] };

/** Tells which of hopgate's own files a word names, if any. */
export type OwnFileCheck = (word: Word) => string | undefined;

function literalPath(path: string): PathPattern {
  return {
    text: path,
    segments: path
      .split('/')
      .filter((name) => name !== '')
      .map((name) => [name]),
  };
}

function checkFor(paths: readonly string[]): OwnFileCheck {
  const patterns = paths.map(literalPath);
  const names = [...new Set(paths.map(baseName))];
  return (word) => {
    const text = textOf(word);
    let paths: Word[] | undefined;
    const isNamed = (pattern: PathPattern): boolean =>
      (paths ??= pathsIn(word)).some((path) => pathMayMatch(pattern, path));
    // Without the test for "ssh", every /tmp/* would name it.
    if (text.includes('ssh') && isNamed(AUTH_FILE)) return AUTH_FILE.text;
    if (!hasHole(word, 'glob') && !names.some((name) => text.includes(name))) return undefined;
    return patterns.find(isNamed)?.text;
  };
}

const checks = new WeakMap<Policy, OwnFileCheck>();

export function ownFileCheck(policy: Policy, more: readonly string[] = []): OwnFileCheck {
  const others = more.filter((path) => !path.startsWith('/tmp/sshauth.'));
  if (others.length > 0) return checkFor(policy.ownFiles.concat(others));
  const check = checks.get(policy) ?? checkFor(policy.ownFiles);
  checks.set(policy, check);
  return check;
}
