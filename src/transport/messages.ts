/** Message numbers, from RFC 4250. */
export const MSG = {
  disconnect: 1,
  ignore: 2,
  unimplemented: 3,
  debug: 4,
  serviceRequest: 5,
  serviceAccept: 6,
  extInfo: 7,
  authRequest: 50,
  authFailure: 51,
  authSuccess: 52,
  authBanner: 53,
  authKeyOk: 60,
  globalRequest: 80,
  requestSuccess: 81,
  requestFailure: 82,
  open: 90,
  openConfirmation: 91,
  openFailure: 92,
  windowAdjust: 93,
  data: 94,
  extendedData: 95,
  eof: 96,
  close: 97,
  request: 98,
  success: 99,
  failure: 100,
} as const;

/** A number is a uint32, and text and bytes are strings. */
export type Field = number | boolean | string | Buffer;

export function fields(...values: readonly Field[]): Buffer {
  return Buffer.concat(
    values.flatMap((value): Buffer[] => {
      if (typeof value === 'boolean') return [Buffer.of(value ? 1 : 0)];
      const word = Buffer.allocUnsafe(4);
      word.writeUInt32BE(typeof value === 'number' ? value : Buffer.byteLength(value));
      return typeof value === 'number' ? [word] : [word, Buffer.from(value)];
    }),
  );
}

export function message(type: number, ...values: readonly Field[]): Buffer {
  return Buffer.concat([Buffer.of(type), fields(...values)]);
}

/** The other side broke the protocol. Throwing this error ends the connection. */
export class ProtocolError extends Error {}
