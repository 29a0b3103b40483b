import type { BundledPackage } from './packages.ts';

const RULE = '-'.repeat(80);

function section(title: string, text: string): string {
  return `${RULE}\n${title}\n${RULE}\n\n${text}\n`;
}

/** The licence text of each bundled package, which minifying takes out of the bundles. */
export function noticesOf(packages: readonly BundledPackage[]): string {
  const sections = packages.flatMap(({ name, version, license, licenseText, embedded }) => [
    section(`${name} ${version} (${license})`, licenseText),
    ...embedded.map((inner) => section(`${inner.name}, inside ${name} (${inner.license})`, inner.licenseText)),
  ]);
  return ['The files in this folder include code from the following packages.\n', ...sections].join('\n');
}
