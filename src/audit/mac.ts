import { createHmac } from 'node:crypto';
import type { SigningKey } from './chain.ts';

const MAC_LENGTH = 44;

/** For files whose content a later start puts into the signed chain. Only a holder of the signing key can write them. */
export interface Mac {
  /** Returns one line: the MAC, and the value as JSON. */
  seal(value: object): string;
  /** Takes such a line without its newline. Throws if it is damaged or forged. */
  open(line: string): unknown;
}

export function macFor(key: SigningKey, purpose: 'backlog' | 'open requests'): Mac {
  const macKey = key.sign(Buffer.from(`hopgate audit ${purpose} 1\n`));
  const macOf = (json: string): string => createHmac('sha256', macKey).update(json).digest('base64');
  return {
    seal(value) {
      const json = JSON.stringify(value);
      return `${macOf(json)}${json}\n`;
    },
    open(line) {
      const json = line.slice(MAC_LENGTH);
      if (!line.startsWith(macOf(json))) throw new Error('it is damaged, or was not written with this signing key');
      return JSON.parse(json) as unknown;
    },
  };
}
