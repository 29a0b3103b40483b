import { readdirSync, readFileSync } from 'node:fs';
import { join, resolve } from 'node:path';

/** The fields of a package.json that the build reads. */
export interface Manifest {
  readonly name: string;
  readonly version: string;
  readonly license?: string;
  /** The older form, which ssh2 uses. */
  readonly licenses?: readonly { readonly type: string }[];
  readonly dependencies?: Readonly<Record<string, string>>;
}

export interface LicensedPackage {
  readonly name: string;
  /** An SPDX expression. */
  readonly license: string;
  readonly licenseText: string;
}

/** A package that has code or an asset in dist. */
export interface BundledPackage extends LicensedPackage {
  readonly version: string;
  /** The names that it depends on, whether or not they are bundled too. */
  readonly dependencies: readonly string[];
  /** Packages that its makers compiled into the file that we copy. Their versions are not recorded there. */
  readonly embedded: readonly LicensedPackage[];
}

/** esbuild's metafile cannot see inside a file that arrives already bundled. */
const EMBEDDED = new Map([['asciinema-player', ['solid-js']]]);

export function readManifest(folder: string): Manifest {
  return JSON.parse(readFileSync(join(folder, 'package.json'), 'utf8')) as Manifest;
}

function readLicense(folder: string): LicensedPackage {
  const manifest = readManifest(folder);
  const { name, license = manifest.licenses?.map(({ type }) => type).join(' OR ') } = manifest;
  const textsOf = (pattern: RegExp): string[] =>
    readdirSync(folder)
      .filter((file) => pattern.test(file))
      .sort()
      .map((file) => readFileSync(join(folder, file), 'utf8').trim())
      .filter((text) => text !== '');
  const texts = textsOf(/^(licen[cs]e|copying)\b/i);
  if (texts.length === 0) throw new Error(`${name} is bundled, but has no licence text`);
  if (!license) throw new Error(`${name} is bundled, but its package.json names no licence`);
  return { name, license, licenseText: [...texts, ...textsOf(/^notice\b/i)].join('\n\n') };
}

/**
 * The packages that `files` belong to, by name. Throws unless each has a licence text and is a dependency at exactly
 * the bundled version: scanners read the installed packages, and must find the version that really runs.
 */
export function bundledPackages(root: string, files: readonly string[]): BundledPackage[] {
  const declared = readManifest(root).dependencies ?? {};
  const folders = new Set(files.flatMap((file) => /^(?:.*\/)?node_modules\/(?:@[^/]+\/)?[^/]+/.exec(file)?.[0] ?? []));
  const packages = [...folders].map((relative) => {
    const folder = resolve(root, relative);
    const { name, version, dependencies = {} } = readManifest(folder);
    if (declared[name] !== version) {
      throw new Error(`${name} is bundled, so package.json needs "${name}": "${version}" under dependencies`);
    }
    const embedded = (EMBEDDED.get(name) ?? []).map((inner) => readLicense(join(root, 'node_modules', inner)));
    return { ...readLicense(folder), version, dependencies: Object.keys(dependencies), embedded };
  });
  return packages.sort((a, b) => (a.name < b.name ? -1 : 1));
}
