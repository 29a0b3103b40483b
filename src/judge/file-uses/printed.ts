/* What echo and printf print, where every shell and system that may run them prints the same. */
import type { Unknown } from './places.ts';

const ESCAPES = new Map(
  Object.entries({ '\\': '\\', a: '\x07', b: '\b', f: '\f', n: '\n', r: '\r', t: '\t', v: '\v' }),
);

/** printf repeats its format, so a short command could print without end. */
const MAX_GROWTH = 16;

const ECHO_DIFFERS = { why: 'Shells differ on what this echo prints. They agree on printf and on here-documents.' };
const ODD_FORMAT = { why: 'This format of printf is not one that the preview works out.' };

function unescaped(text: string): string | undefined {
  const parts = text.split(/\\(.?)/s).map((part, at) => (at % 2 === 0 ? part : ESCAPES.get(part)));
  return parts.includes(undefined) ? undefined : parts.join('');
}

/** `isBash` says that this is the builtin of bash. dash's prints `-e`, and always reads escapes. */
export function echoed(args: readonly string[], isBash: boolean): string | Unknown {
  const first = args.findIndex((arg) => !/^-[neE]+$/.test(arg));
  const options = args.slice(0, first < 0 ? undefined : first).join('');
  const text = first < 0 ? '' : args.slice(first).join(' ');
  const end = options.includes('n') ? '' : '\n';
  if (!isBash) {
    const differs = !/^(?:-n)?$/.test(options) || /\\[\\\dabcefnrtuvxEU]|^--(?:help|version)$/.test(text);
    return differs ? ECHO_DIFFERS : text + end;
  }
  if (options.lastIndexOf('e') <= options.lastIndexOf('E')) return text + end;
  const plain = args.slice(first < 0 ? args.length : first).map(unescaped);
  return plain.includes(undefined) ? ECHO_DIFFERS : plain.join(' ') + end;
}

/** Takes `%s`, `%%`, `%d` of a plain number, and the escapes that C has too. */
export function formatted(args: readonly string[]): string | Unknown {
  const [format, ...values] = args.slice(args[0] === '--' ? 1 : 0);
  if (format === undefined || (format.startsWith('-') && args[0] !== '--')) return ODD_FORMAT;
  const parts = format.split(/(%.?)/s).map((part, at) => (at % 2 === 0 ? unescaped(part) : part));
  const room = 4096 + MAX_GROWTH * args.join(' ').length;
  let [text, used] = ['', 0];
  do {
    for (const [at, part] of parts.entries()) {
      if (part === undefined) return ODD_FORMAT;
      if (at % 2 === 0 || part === '%%') text += at % 2 === 0 ? part : '%';
      else if (part === '%s' || (part === '%d' && /^(?:0|-?[1-9]\d{0,8})$/.test(values[used] ?? '')))
        text += values[used++] ?? '';
      else return ODD_FORMAT;
    }
    if (text.length > room) return { why: 'This printf prints many times its own size.' };
  } while (used > 0 && used < values.length);
  return text;
}
