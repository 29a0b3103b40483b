import { ANYTHING, NO_ARGUMENTS, NO_OPTIONS, type Table, type Usage } from '../usage.ts';

/** libpq takes a name with `=` or `://` for connection settings, which can name a host to reach or a file to write. */
const NAME = /^[\w.-]+$/;
const THIS_HOST = /^(?:localhost|127\.0\.0\.1)$/;
/** This host, a private address, or a name that public DNS does not serve. */
const PRIVATE_HOST = new RegExp(
  String.raw`^(?:/[\w./-]*|::1|(?:(?:10|127)\.\d+|172\.(?:1[6-9]|2\d|3[01])|192\.168)\.\d+\.\d+|` +
    String.raw`[a-z][\w-]*|[\w.-]+\.(?:example|home\.arpa|internal|local|localhost|test))$`,
  'i',
);

/** SELECT is left out, since it can call a function that writes. These forms hold no expression. */
const PSQL_LISTING = /^(?:\\(?:conninfo|l|d[finstuvx]?)\+?(?: [\w.*]+)?|show [\w.]+;?)$/i;
const MYSQL_LISTING = new RegExp(
  String.raw`^(?:show (?:(?:full|global|session) )?(?:databases|processlist|status|tables|variables|grants|` +
    String.raw`binary logs|(?:master|replica|slave|table|engine innodb) status)(?: like '[\w%]+')?|` +
    String.raw`(?:desc|describe|show create table|show (?:columns|index|tables) from) [\w.]+)(?:;|\\G)?$`,
  'i',
);

/** Redis takes a command in either case. */
function anyCase(names: string): string {
  return `${names} ${names.toUpperCase()}`;
}

/** Only the usual Redis ports are allowed: another server, such as memcached, would take a key for a command. */
const REDIS: Usage = { values: { '-h': THIS_HOST, '-p': /^(?:2?63[789]\d|700\d)$/ } };

export const DATABASES: Table = {
  'mariadb mysql': [
    {
      short: 'BENstD:e:h:u:p::',
      long: 'batch database: execute: host: silent skip-column-names table user: vertical',
      needs: '-e --execute',
      values: { '-e --execute': MYSQL_LISTING, '-h --host': THIS_HOST },
      maxOperands: 1,
    },
    { words: '-V', needs: '-V', maxOperands: 0 },
  ],
  // Each operand is a command.
  'mariadb-admin mysqladmin': {
    short: 'h:u:p::',
    values: { '-h': THIS_HOST },
    operands: /^(?:extended-status|ping|processlist|status|variables|version)$/,
  },
  // A server that asks for a password is sent the one in ~/.pgpass or PGPASSWORD.
  pg_isready: { short: 'qd:h:p:t:U:', values: { '-d -U': NAME, '-h': PRIVATE_HOST }, maxOperands: 0, sends: true },
  pg_lsclusters: { short: 'h', maxOperands: 0 },
  // Without one of the options in `needs`, psql runs its stdin.
  psql: [
    {
      short: 'AlqtwxXc:d:h:p:U:',
      long: 'command: dbname: host: list no-align no-psqlrc port: tuples-only username:',
      needs: '-c -l --command --list',
      values: { '-c --command': PSQL_LISTING, '-d -U --dbname --username': NAME, '-h --host': THIS_HOST },
      operands: NAME,
      pager: '',
    },
    { words: '-V', needs: '-V', maxOperands: 0 },
  ],
  'redis-cli': [
    {
      ...REDIS,
      words: '-n: -p: -h:',
      long: 'raw',
      commands: {
        [anyCase('dbsize exists get info keys lastsave mget ping pttl role scan strlen ttl type')]: NO_OPTIONS,
        [anyCase('hget hgetall hkeys hlen llen scard smembers xlen zcard')]: NO_OPTIONS,
        // After the command, redis-cli reads no option, so -1 is an index.
        [anyCase('lrange zrange')]: ANYTHING,
        [anyCase('client')]: { commands: { [anyCase('list')]: NO_ARGUMENTS } },
        [anyCase('cluster')]: { commands: { [anyCase('info nodes')]: NO_ARGUMENTS } },
        [anyCase('config')]: { commands: { [anyCase('get')]: NO_OPTIONS } },
        [anyCase('memory')]: { commands: { [anyCase('stats usage')]: NO_OPTIONS } },
        [anyCase('slowlog')]: { commands: { [anyCase('get len')]: NO_OPTIONS } },
      },
    },
    { ...REDIS, words: '-n: -p: -h: --bigkeys --scan --pattern:', needs: '--bigkeys --scan', maxOperands: 0 },
  ],
};
