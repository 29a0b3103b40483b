import { mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';

/** Makes files, with their folders. Text that starts with `-> ` makes a link. */
export function plant(folder: string, files: Record<string, string | Buffer>): void {
  for (const [name, content] of Object.entries(files)) {
    const path = join(folder, name);
    mkdirSync(dirname(path), { recursive: true });
    if (typeof content === 'string' && content.startsWith('-> ')) symlinkSync(content.slice(3), path);
    else writeFileSync(path, content);
  }
}

/** Each test gets a folder of its own under `root`, and these are the areas in it. */
export function filesUnder(root: string): object {
  const areas = (...names: string[]): string[] => names.map((name) => `${root}/*/${name}`);
  return {
    read: areas('all/**', 'keep/**', 'ro/**', 'logs/*.log'),
    write: areas('all/**', 'keep/**', 'drop/**'),
    delete: areas('all/**', 'drop/**'),
    deny: ['**/.env', '**/*.clé', ...areas('all/app/secret/**')],
  };
}

export function newCaseFolder(root: string, name: string): string {
  const caseFolder = join(root, name);
  plant(caseFolder, {
    'out/secret': 'secret',
    'ro/a': 'readable',
    'all/a': 'a',
    'keep/a': 'kept',
    'drop/a': 'dropped',
  });
  plant(caseFolder, { 'here/f': 'hello', 'all/exit': `-> ${caseFolder}/out` });
  return caseFolder;
}
