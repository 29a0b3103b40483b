// Loaded into `serve` before hopgate itself, so that stored expiry times and the target's stored port hold unedited.
import { Socket, type TcpSocketConnectOpts } from 'node:net';

// The judging threads load this too, and have no environment.
const past = process.env.HOPGATE_TEST_PAST ?? '{}';
const { now, storedPort, targetPort } = JSON.parse(past) as Partial<Record<string, number>>;

const realNow = Date.now;
const offset = now === undefined ? 0 : now - realNow();
Date.now = () => realNow() + offset;
globalThis.Date = new Proxy(Date, {
  construct: (RealDate, args) => Reflect.construct(RealDate, args.length > 0 ? args : [Date.now()]) as Date,
});

// net.connect passes its options within an array. pg passes a bare port, which is left alone.
const connect = Reflect.get(Socket.prototype, 'connect') as (this: Socket, ...args: unknown[]) => Socket;
Reflect.set(Socket.prototype, 'connect', function (this: Socket, ...args: unknown[]) {
  const options = args.flat()[0] as Partial<TcpSocketConnectOpts>;
  if (options.port === storedPort) options.port = targetPort;
  return connect.apply(this, args);
});
