import { shortFirst, sizeOf } from '../../field-order.ts';
import { cutToBytes } from './cut.ts';
import { factsOf, type Facts, type Fields } from './facts.ts';

// ECS and OCSF nest their fields, so no order alone keeps an agent's texts behind every short field. These sizes add up
// so that the record's own leading fields and reasons still lie within the first 5,000 bytes.
const NAME_BYTES = 255;
const REASON_BYTES = 512;
const EARLY_OBJECT_BYTES = 600;

/** The facts, with those texts cut that share an object with short fields. The record itself has them whole. */
export function boundedFactsOf(entry: object): Facts {
  const facts = factsOf(entry);
  return {
    ...facts,
    instance: cutToBytes(NAME_BYTES, facts.instance),
    target: cutToBytes(NAME_BYTES, facts.target),
    host: cutToBytes(NAME_BYTES, facts.host),
    user: cutToBytes(NAME_BYTES, facts.user),
    reason: cutToBytes(REASON_BYTES, facts.reason),
  };
}

/** Adds the record under `name`. A long `process` or `file`, whose texts are never cut, moves behind the record. */
export function withRecord({ process, file, ...bounded }: Fields, name: string, entry: object): object {
  const record = { [name]: shortFirst(entry) };
  return sizeOf(process) + sizeOf(file) > EARLY_OBJECT_BYTES
    ? { ...bounded, ...record, process, file }
    : { ...bounded, process, file, ...record };
}
