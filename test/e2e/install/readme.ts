import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { ROOT } from '../../support/paths.ts';

/** The lines of the README's code blocks in one language, between a heading and the next. Throws if there are none. */
export function linesUnder(heading: string, language: 'sh' | 'console' | 'yaml'): string[] {
  const sections = readFileSync(join(ROOT, 'README.md'), 'utf8').split(/^#+ /m);
  const section = sections.find((text) => text.startsWith(`${heading}\n`)) ?? '';
  const blocks = [...section.matchAll(new RegExp(`^\`\`\`${language}\n([^]*?)\n\`\`\`$`, 'gm'))];
  if (blocks.length === 0) throw new Error(`the README has no ${language} block under "${heading}"`);
  return blocks.flatMap(([, text = '']) => text.split('\n'));
}

/** What somebody types in a section's console blocks, after the prompt `NAME$ `. */
export function typedBy(name: string, heading: string): string[] {
  const prompt = `${name}$ `;
  return linesUnder(heading, 'console').flatMap((line) => (line.startsWith(prompt) ? [line.slice(prompt.length)] : []));
}
