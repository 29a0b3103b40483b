import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { commandIn as commandInLine } from '../../src/doors/check/batch.ts';
import { commandIn } from '../../src/doors/hook/hook.ts';
import { TOOLS, type Tool } from '../../src/doors/hook/tools.ts';
import { decode } from '../../src/doors/socket/decode.ts';
import { encode, Lines, type FromWrapper } from '../../src/doors/socket/messages.ts';
import { awkwardText, bytes, chunkSizes, cut, nearBytes, nearData } from './inputs.ts';
import { attempt, forAll, forAllBothWays, refusal, saying, thrownAs } from './runs.ts';

/** Damaged as bytes, or as data. */
function nearJson(valid: fc.Arbitrary<unknown>): fc.Arbitrary<Buffer> {
  const write = (data: unknown): Buffer => Buffer.from(JSON.stringify(data));
  return fc.oneof(nearBytes(valid.map(write), ['"', '\\', '\\ud800', '"__proto__":{},']), nearData(valid).map(write));
}

describe('the socket', () => {
  const message = fc.tuple(awkwardText, bytes(), fc.nat(255)).chain(([text, data, code]) => {
    const [base64, reason] = [data.toString('base64'), { code: 'limit-exceeded', message: text } as const];
    const session = { account: 'agents', holdsKeys: false, pty: true, env: { LANG: text }, keys: [base64] };
    return fc.constantFrom<FromWrapper>(
      { type: 'arrive', action: { kind: 'exec', command: base64 }, ...session },
      { type: 'input', bytes: base64 },
      { type: 'input-ended' },
      { type: 'note', operation: { operation: 'read', path: text, size: code, decision: 'deny', reasons: [reason] } },
      { type: 'end', ending: { kind: 'exit', code } },
      { type: 'end', ending: { kind: 'failure', code, reason, started: true } },
    );
  });
  const linesIn = (wire: Buffer, limit: number, sizes?: number[]): string[] => {
    const lines = new Lines(limit);
    return cut(wire, sizes).flatMap((piece) => lines.take(piece));
  };

  test('messages are read back, however they arrive', () =>
    forAll(fc.tuple(fc.array(message, { maxLength: 4 }), chunkSizes), ([list, sizes]) => {
      expect(linesIn(Buffer.from(list.map(encode).join('')), Infinity, sizes).map(decode)).toEqual(list);
    }));

  test('a line is too long or it is not, however it arrives', () =>
    forAllBothWays(fc.tuple(nearBytes(bytes(), ['\n']), chunkSizes), async ([wire, sizes]) => {
      const whole = await attempt(() => linesIn(wire, 20), saying(/is longer than 20 bytes/));
      expect(await attempt(() => linesIn(wire, 20, sizes), saying(/is longer than 20 bytes/))).toEqual(whole);
      return 'value' in whole;
    }));

  test('a damaged message is refused, or is a message that can be sent again', () =>
    forAllBothWays(nearJson(message), async (line) => {
      const read = await attempt(() => decode(line.toString()), thrownAs(SyntaxError), saying(/unknown form/));
      if ('refused' in read) return false;
      expect(encode(decode(encode(read.value)))).toBe(encode(read.value));
      if (read.value.type === 'note') expect(read.value.operation.path).toBeTypeOf('string');
      if (read.value.type === 'end' && read.value.ending.kind !== 'signal')
        expect(read.value.ending.code).toBeLessThan(256);
      return true;
    }));
});

describe.each<[string, Tool]>(Object.entries(TOOLS))("the event of %s's hook", (_, tool) => {
  const eventOf = (command: string): object =>
    tool.shell === undefined ? { command, cwd: '/' } : { tool_name: tool.shell, tool_input: { command } };

  test('gives its command exactly', () =>
    forAll(awkwardText, (command) => {
      expect(commandIn(Buffer.from(JSON.stringify(eventOf(command))), tool)).toBe(command);
    }));

  test('passes unjudged only if it names another tool', () =>
    forAllBothWays(nearJson(awkwardText.map(eventOf)), async (event) => {
      const read = await attempt(() => commandIn(event, tool), refusal('bad-encoding'), refusal('internal-error'));
      if ('refused' in read) return false;
      if (read.value === undefined) expect(JSON.parse(event.toString())).not.toMatchObject({ tool_name: tool.shell });
      else expect(Buffer.from(read.value).toString()).toBe(read.value);
      return true;
    }));
});

test('a line of check --batch is refused, or gives its command exactly', () =>
  forAllBothWays(nearJson(awkwardText.map((command) => ({ command }))), async (line) => {
    const read = await attempt(() => commandInLine(line, 1000), refusal('bad-encoding'));
    if ('value' in read) expect(JSON.parse(line.toString())).toMatchObject({ command: read.value });
    return 'value' in read;
  }));
