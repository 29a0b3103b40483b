/** The fields of ECS 9.1 that hopgate uses, by type. `text` stands for keyword, wildcard and match_only_text. */
const BY_TYPE = {
  date: '@timestamp event.created event.start',
  long: 'event.sequence event.severity event.duration destination.port process.exit_code file.size',
  ip: 'source.ip',
  texts: 'event.category event.type',
  text: `message ecs.version event.kind event.module event.dataset event.id event.action event.outcome event.code
    event.reason observer.vendor observer.product observer.type observer.hostname user.name user.target.name
    gen_ai.agent.name gen_ai.agent.id destination.address service.target.name process.command_line file.path
    file.target_path rule.id rule.version transaction.id`,
};

export const ECS_FIELDS = new Map(
  Object.entries(BY_TYPE).flatMap(([type, names]) => names.split(/\s+/).map((name) => [name, type] as const)),
);
