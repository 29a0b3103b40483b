import { readFileSync } from 'node:fs';
import { openAuditLog } from '../../../src/audit/log.ts';
import { decision } from '../../unit/audit/records.ts';

/* A process that appends one record for each size. It says when it is ready, and starts when its stdin ends. */

const [file, name = '', ...sizes] = process.argv.slice(2);
const log = openAuditLog({ file });
console.log('ready');
readFileSync(0);
sizes.forEach((size, index) => {
  log.write(decision(`${name}-${index}`, name.repeat(Number(size))));
});
