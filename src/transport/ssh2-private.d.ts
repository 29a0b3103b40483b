/** The private modules of ssh2 that internals.ts loads. Their types are in internals.ts. */
declare module 'ssh2/lib/protocol/Protocol.js' {
  const Protocol: unknown;
  export default Protocol;
}
declare module 'ssh2/lib/protocol/kex.js' {
  const kex: unknown;
  export default kex;
}
declare module 'ssh2/lib/protocol/keyParser.js' {
  const keyParser: unknown;
  export default keyParser;
}
declare module 'ssh2/lib/protocol/utils.js' {
  const utils: unknown;
  export default utils;
}
