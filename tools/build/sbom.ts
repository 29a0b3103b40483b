import type { BundledPackage, Manifest } from './packages.ts';

const PATCHED = new Map([['ssh2', "Patched while it is bundled; see tools/build/ssh2-patch.ts in hopgate's source."]]);

function purlOf(name: string, version?: string): string {
  return `pkg:npm/${name.replace('@', '%40')}${version === undefined ? '' : `@${encodeURIComponent(version)}`}`;
}

function componentOf({ name, version, license }: { name: string; version?: string; license?: string }): object {
  const purl = purlOf(name, version);
  const licenses = license === undefined ? undefined : [{ expression: license }];
  return { type: 'library', 'bom-ref': purl, name, version, purl, licenses };
}

/**
 * A CycloneDX 1.6 bill of materials. `external` holds the dependencies that npm installs and hopgate loads from there.
 * There is no time or serial number, so the same source gives the same file.
 */
export function sbomOf(manifest: Manifest, packages: readonly BundledPackage[], external: readonly Manifest[]): string {
  const refs = new Map(packages.map(({ name, version }) => [name, purlOf(name, version)]));
  const bundled = packages.map((each) => ({
    ...componentOf(each),
    pedigree: PATCHED.has(each.name) ? { notes: PATCHED.get(each.name) } : undefined,
    components: each.embedded.length > 0 ? each.embedded.map(componentOf) : undefined,
  }));
  const installed = external.map((each) => ({
    ...componentOf(each),
    description: 'Not bundled. npm installs it, and chooses the versions of its own dependencies.',
  }));
  const bom = {
    bomFormat: 'CycloneDX',
    specVersion: '1.6',
    version: 1,
    metadata: { component: { ...componentOf(manifest), type: 'application' } },
    components: [...bundled, ...installed],
    dependencies: [
      {
        ref: purlOf(manifest.name, manifest.version),
        dependsOn: [...refs.values(), ...external.map(({ name, version }) => purlOf(name, version))],
      },
      ...packages.map(({ name, version, dependencies }) => ({
        ref: purlOf(name, version),
        dependsOn: dependencies.flatMap((dependency) => refs.get(dependency) ?? []),
      })),
    ],
  };
  return `${JSON.stringify(bom, undefined, 2)}\n`;
}
