/** A record as read. Anybody who can write the file decides what its members are. */
export type Fields = Readonly<Record<string, unknown>>;

export type Summary = Readonly<
  Record<'time' | 'requestId' | 'agent' | 'target' | 'event' | 'outcome' | 'remark' | 'what', string>
>;

function text(value: unknown): string {
  return typeof value === 'string' || typeof value === 'number' ? String(value) : '';
}

function words(...values: readonly unknown[]): string {
  return values
    .map(text)
    .filter((word) => word !== '')
    .join(' ');
}

function withLabel(label: string, value: unknown): string {
  return text(value) && words(label, value);
}

/** The members of a value that should be an object. */
export function fieldsOf(value: unknown): Fields {
  return typeof value === 'object' && value !== null ? (value as Fields) : {};
}

/** The code of a record's first reason, which is the deciding one. */
export function codeOf({ reasons }: Fields): string {
  return Array.isArray(reasons) ? text(fieldsOf(reasons[0]).code) : '';
}

function whatOf(record: Fields): string {
  const { event, command, subsystem, script, operation, path, otherPath, ref, error, files } = record;
  if (event === 'gap') return words(record.omitted, 'records left out', withLabel('since', record.since));
  if (event === 'retention') {
    const names = Array.isArray(files) ? files.map(text).join(' ') : '';
    return words('records', record.firstSeq, 'to', record.lastSeq, 'deleted', withLabel('with', names));
  }
  if (event === 'preview' && Array.isArray(record.paths)) return record.paths.map(text).join(' ');
  const task = text(record.ansibleModule) && `(ansible ${text(record.ansibleModule)})`;
  return (
    words(task, command, subsystem, script, operation, path, otherPath, ref, text(error) && `(${text(error)})`) ||
    words(record.kind, record.approvalId, record.grantId, record.source)
  );
}

/** A record as one row of a table. The texts are not yet safe to show. */
export function summaryOf(record: Fields): Summary {
  const { decision, observed, exitCode, approvers } = record;
  const by = Array.isArray(approvers) ? approvers.map(text).join(',') : text(record.approver);
  return {
    time: text(record.time),
    requestId: text(record.requestId),
    agent: text(record.agent),
    target: text(record.target),
    event: text(record.event),
    outcome: text(
      decision ??
        record.action ??
        record.result ??
        record.purpose ??
        (exitCode === undefined ? '' : words('exit', exitCode)),
    ),
    remark: words(
      decision !== 'allow' && codeOf(record),
      text(record.error) && 'failed',
      record.added !== undefined && `+${text(record.added)} -${text(record.removed)}`,
      withLabel('observed', observed),
      withLabel('by', by),
      record.recovered === true && 'recovered',
      withLabel('occurred', record.occurredAt),
    ),
    what: whatOf(record),
  };
}
