const START = 'ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAI';

/** The key of a line in the signing key's `.pub` file. */
export function keyBlobIn(line: string): Buffer | undefined {
  if (!line.startsWith(START) || !/^[\w+/]{43}(?:[\s\0]|$)/.test(line.slice(START.length))) return undefined;
  return Buffer.from(line.slice('ssh-ed25519 '.length, START.length + 43), 'base64');
}

/** Whether a write ended before the line's key was whole. After a power cut the rest may be zero bytes. */
export function isHalfWritten(line: string): boolean {
  const text = line.replaceAll('\0', '');
  if (line === '' || START.startsWith(text)) return line !== '';
  return text.startsWith(START) && /^[\w+/]{0,42}$/.test(text.slice(START.length));
}
