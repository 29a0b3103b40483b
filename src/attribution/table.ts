// What agents call themselves, and where they sign. docs/reference/attribution.md says what each list does.
//
// There is no list of company domains, on purpose. "Authors must be @our.example" would reject every outside
// contributor and get the whole check turned off, and "nobody @vendor.example" would reject the vendors' staff.
// A mailbox counts only as a whole.

/** Entries are separated by commas. In a phrase, `#` stands for one part of a version: 4, 4o, v3. */
function list(text: string): string[] {
  return text.split(',').map((entry) => entry.trim());
}

export const LISTS = {
  /** Names that no person has. They match anywhere in a display name. */
  products: list(`
    claude code, claudecode, anthropic claude, claude sonnet, claude opus, claude haiku, claude # #, claude # sonnet,
    claude # opus, claude # haiku, sonnet # #, opus # #, copilot, github copilot, chatgpt, gpt #, gpt4, gpt5, gpt oss,
    openai codex, codex cli, cursoragent, cursor composer, google gemini, gemini cli, gemini code assist, gemini pro,
    gemini flash, gemini # #, gemini # pro, gemini # flash, google labs jules, google jules, google antigravity,
    amazon q developer, codewhisperer, qwen code, qwen coder, qwen3 coder, kimi code, kimi cli, kimi k2, deepseek #,
    llama # #, grok code, mistral vibe, roo code, roomote, kilo code, augment code, factory droid, jetbrains junie,
    sourcegraph cody, sourcegraph amp, amp agent, warp agent, oz agent, windsurf cascade, gpt engineer, swe agent,
    coderabbitai, opendevin, ai assistant, ai agent, ai coding agent, ai coding assistant, claudeai,
    claude by anthropic, microsoft copilot, openai gpt, openai o1, openai o3, openai o4, cursor bugbot`),

  /**
   * Names that are also a company or a word, which staff put after their own names, and given names with their maker's
   * name. They match as the whole name, or beside a marker.
   */
  brands: list(`
    aider, openhands, opencode, windsurf, codeium, lovable, v0, amazon q, coderabbit, deepseek, tabnine, kilocode,
    ampcode, bugbot, greptile, qodo, codegen sh, ellipsis dev, anthropic's claude, claude anthropic,
    openai's codex, openai's gpt, openai's o1, openai's o3, openai's o4, google's gemini, google's jules,
    google's antigravity, google deepmind's gemini, deepmind's gemini, cognition's devin, cognition ai's devin,
    cognition labs devin, anysphere's cursor, cursor's agent, cursor's background agent, cursor's composer, amazon's q,
    amazon's kiro, aws's kiro, sourcegraph's cody, sourcegraph's amp, jetbrains's junie, replit's agent, meta's llama,
    xai's grok, alibaba's qwen, moonshot's kimi, moonshot ai's kimi, block's goose, factory's droid,
    windsurf's cascade, amazon's q developer`),

  /** What a tool appends to its user's name, in brackets. */
  suffixes: list('aider'),

  /** People's names and ordinary words. They match only beside a marker. */
  names: list(`
    claude, devin, gemini, cursor, codex, jules, cody, cline, kiro, junie, kimi, qwen, llama, grok, gpt,
    replit, anthropic, openai, sourcery, antigravity, trae, manus, auggie`),

  /** Names that programmers use for something else. A footer must show that it means the agent. */
  homonyms: list('cursor, gemini, grok'),

  markers: list('bot, agent, ai, assistant, llm'),

  /**
   * These match only where a tool is expected, as after "Made with". They do not match beside a marker, since F-Droid
   * and AMP have bots.
   */
  tools: list(`
    claude, gemini, cursor, codex, cline, qwen, grok, replit, antigravity, trae, auggie, amp, crush, warp, droid,
    goose, continue, augment`),

  /** Terms that name no vendor. */
  generic: list(`
    ai, ai tool, ai tools, ai agents, llm, llms, genai, generative ai, large language model, artificial intelligence`),

  /**
   * Words that may stand between a name and its marker, or follow a tool's name, without changing what the name means.
   */
  qualifiers: list(`
    code, coding, coder, swe, cli, ide, app, web, cloud, background, review, reviewer, pr, autofix, chat, assist,
    assistance, help, integration, connector, action, desktop, editor, model, sonnet, opus, haiku, pro, flash, mini,
    turbo, preview, thinking`),

  /** A bot that is named after a product and has one of these words is that product's release automation. */
  releaseWords: list(`
    release, releases, releaser, robot, publish, publisher, changelog, bump, deps, dependency, dependencies,
    dependabot, renovate, sdk, sdks, translation, translations, l10n, cla`),

  /** A whole address, less GitHub's account number. `name <address>` also needs that word in the display name. */
  mailboxes: list(`
    noreply@anthropic.com, no-reply@anthropic.com, claude@anthropic.com, claude-code@anthropic.com, noreply@claude.ai,
    noreply@claude.com, codex@openai.com, noreply@openai.com, chatgpt@openai.com, copilot@github.com,
    copilot@users.noreply.github.com, github-advanced-security[bot]@users.noreply.github.com, cursoragent@cursor.com,
    cursoragent@users.noreply.github.com, agent@cursor.com, cursor <noreply@cursor.com>, cursor <noreply@cursor.sh>,
    noreply@cognition.ai, devin@cognition.ai, gemini-cli@google.com, gemini@google.com, gemini <noreply@google.com>,
    jules <noreply@google.com>, antigravity <noreply@google.com>, aider@aider.chat, noreply@aider.chat,
    openhands@all-hands.dev, opendevin@all-hands.dev, noreply@opencode.ai, opencode@sst.dev, amp@ampcode.com,
    noreply@cline.bot, cascade@windsurf.ai, noreply@windsurf.com, agent@replit.com, noreply@lovable.dev,
    noreply@v0.dev, junie@jetbrains.com, noreply@kiro.dev, droid@factory.ai, noreply@factory.ai, agent@warp.dev,
    oz-agent@warp.dev, qwen-coder@alibabacloud.com, crush@charm.land, goose@block.xyz, noreply@augmentcode.com,
    agent@kilocode.ai, roomote@roocode.com, noreply@continue.dev, continue[bot]@users.noreply.github.com,
    traecli@bytedance.com, vibe@mistral.ai, sweep-ai[bot]@users.noreply.github.com`),

  /** Trailers that credit an agent by themselves: a key, or `key: value`. */
  creditTrailers: list(`
    replit-commit-author: agent, replit-commit-author: assistant, ai-assisted: yes, ai-assisted: true,
    ai-generated: yes, ai-generated: true`),

  sessionTrailers: list(`
    amp-thread-id, amp-thread, claude-session, claude-session-id, copilot-session, codex-session, agent-logs-url,
    x-lovable-edit-id`),

  /** How the address of one agent session starts, after `https://`. */
  sessionLinks: list(`
    claude.ai/code/session_, chatgpt.com/codex/tasks/, chatgpt.com/codex/cloud/tasks/, app.devin.ai/sessions/,
    jules.google.com/task/, ampcode.com/threads/t-, cursor.com/background-agent?bcid=, cursor.com/agents?id=,
    cursor.com/agents/bc-, app.warp.dev/conversation/, app.all-hands.dev/conversations/`),

  /** A link to one of these hosts, labelled with the host's first word, names the agent. */
  sites: list(
    'claude.ai, claude.com, devin.ai, jules.google, jules.google.com, cursor.com, gemini.google.com, kiro.dev',
  ),

  subjectPrefixes: list('aider:'),

  /** Addresses that always pass. */
  people: [] as string[],
};

/** Cases on which projects disagree. True means that the case is a finding. */
export const SWITCHES = {
  assistedBy: true,
  sessions: true,
  subjectPrefixes: true,
  committerSuffix: true,
  bareNames: false,
  releaseBots: false,
  suggestions: false,
};
