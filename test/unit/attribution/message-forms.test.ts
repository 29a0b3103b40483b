import { expect, test } from 'vitest';
import { extendVocabulary } from '../../../src/attribution/vocabulary.ts';
import { contrast, inBody } from './contrast.ts';
import { flags, matches, TRAILER } from './reading.ts';

/* The same credit in the forms that people give it, each beside the innocent text that looks most like it. */

const FOOTER = 'Generated with Claude Code';
const HUMAN = 'Co-authored-by: Claude Marchetti <claude@example.org>';
const SIGNED = 'Signed-off-by: Marta <m@x.org>';

/** Away from the last paragraph, where git's own reading would find a trailer too. */
const inMiddle = (text: string): boolean => inBody(`${text}\n\nThe end.`);

for (const [place, isFlagged] of [
  ['at the end', inBody],
  ['in the middle', inMiddle],
] as const) {
  // prettier-ignore
  contrast(`folded trailers ${place}`, isFlagged, [
    'Co-authored-by:\n Claude <noreply@anthropic.com>', 'Co-authored-by: Claude\n\t<noreply@anthropic.com>', 'Made-with:\r\n  Cursor',
    'Co-authored-by: GitHub\n  Copilot', 'Reviewed-by: Marta <m@x.org>,\n  Ana <a@x.org>,\n  Claude <noreply@anthropic.com>', 'AI-Assisted:\n yes',
    `Made-with: Cursor\n ${SIGNED}`, '  Made-with: Cursor\n  second step', `${'Very-'.repeat(20)}helped-by: Copilot`, '2nd-review-by: Copilot',
    `Co-authored-by${' '.repeat(20)}: Copilot`, '-Made-with: Cursor', 'Co-authored-by: Copilot\n second step',
  'Made-with: Cursor\n  note: none', 'Co-authored-by: Our\n Copilot',
  ], [
    'Assisted-by: Claude\n Marchetti <claude@example.org>', 'Assisted-by: Claude\n  Marchetti', 'Co-authored-by:\n Devin Botha <d@x.org>',
    'Made-with: Cursor\n pagination', 'Co-authored-by: Copilot\n lines are dropped', 'Fixes:\n Copilot', 'Reviewed-by:\n\n Copilot',
  ]);

  // prettier-ignore
  contrast(`words after a trailer ${place}`, isFlagged, [
    `${TRAILER} for the tests`, `${TRAILER} wrote the parser`, `${TRAILER} and the team`, `${TRAILER} thanks a lot`, `${TRAILER} as a pair`,
    `${TRAILER} (tests only)`, 'Co-authored-by: Claude noreply@anthropic.com for the tests', 'Co-authored-by: Copilot to write the tests',
    'Co-authored-by: Marta <m@x.org> with Claude Code', 'Co-authored-by: Marta <m@x.org> for the docs, Copilot <c@x.org>', 'Made-with: Cursor 🎉 enjoy',
    'AI-Assisted: yes (tests only)', 'Co-authored-by: Copilot (CLI, agent mode)', 'Generated-by: Claude Code (cli/claude=100%)',
    'Assisted-by: OpenAI GPT-5', 'Co-authored-by: OpenHands-Claude', 'Reviewed-by: Devin (AI)', 'Co-authored-by: Copilot wrote the tests',
  `${TRAILER} https://example.org`, 'Reviewed-by: Devin (AI), thanks', 'Co-authored-by: Marta <m@x.org> (aider)', 'Co-authored-by: noreply@anthropic.com, thanks @marta',
  ], [
    `${HUMAN} for the tests`, `${HUMAN} for the Copilot adapter`, 'Co-authored-by: m@x.org for the Copilot adapter', `${TRAILER} lines get lost`,
    'Co-authored-by: Marta <m@x.org> for the Copilot adapter, Ana <a@x.org>', `${TRAILER} marks such commits`, `${TRAILER} no longer appears`,
    `${TRAILER} should go`, `${TRAILER} trailer removed`, `${TRAILER} line removed`, `${TRAILER}" in the docs`, 'AI-Assisted: yes or no',
    'Reviewed-by: Devin (AI team)', 'Co-authored-by: Claude wrote the tests', 'Co-authored-by: Marta <m@x.org> (AI)', 'Co-authored-by: Marta <m@x.org> with Claude',
  ]);
}

// prettier-ignore
contrast('quoted trailers', inBody, [
  `\`\`\`\n${TRAILER}\n${SIGNED}\n\`\`\``, `<!--\n${TRAILER}\n${SIGNED}\n-->`, `\`\`\`\n\n${TRAILER}\n---\n\`\`\``,
  `\`\`\`\nCo-authored-by: Ｃｏｐｉｌｏｔ\n${SIGNED}\n\`\`\``, `~~~\n${TRAILER}`, `A 5" disk\n${FOOTER}`, `The users' files. ${FOOTER}`,
], [
  `\`\`\`\n${TRAILER}\n${SIGNED}\n\`\`\`\n\n${SIGNED}`, `~~~\n${TRAILER}\n~~~`, `<pre>\n${FOOTER}\n\n</pre>`, `Drop "this. \n${FOOTER}".`,
  `<blockquote>\n\n${FOOTER}\n</blockquote>`, `Drop 'this. ${FOOTER}'`,
]);

// prettier-ignore
contrast('words before a trailer', inMiddle, [
  `🤖 ${TRAILER}`, `✨${TRAILER}`, `👩‍💻 ${TRAILER}`, `ℹ️ ${TRAILER}`, `│${TRAILER}`, `1. ${TRAILER}`, `- [x] ${TRAILER}`, `// ${TRAILER}`, `(${TRAILER})`,
  `Tidy the parser. ${TRAILER}`, `Tidy the parser ${TRAILER}`, `Fix the filter ${TRAILER} for the tests`, 'Tidy it 🤖 Made-with: Cursor',
  'Tidy it (Co-authored-by: Copilot)', `${SIGNED} Made-with: Cursor`, `${SIGNED}\\nMade-with: Cursor`, `Tidy the parser\n${TRAILER} for the tests`, `Fixes: the\n${TRAILER}`,
  `Tidy it.\n${TRAILER} in the parser`, `Drop the\n- ${TRAILER}`, `Drop the footer. ${TRAILER}`,
  '- [x] Made-with: Cursor', 'Replit-Commit-Author: Agent', 'Copilot-Session: 1',
], [
  `🤖 ${HUMAN}`, `Tidy the parser. ${HUMAN}`, `- [ ] ${TRAILER}`, `Strip ${TRAILER}`, `Stop adding ${TRAILER}`, `Do not append ${TRAILER}`,
  `Skip credit such as ${TRAILER}`, `Skip credit, e.g. ${TRAILER}`, `For example: ${TRAILER}`, `Drop the trailer (${TRAILER})`,
  `Rewrite ${TRAILER} into a note`, 'Document Made-with: Cursor', 'New option. sort-by: AI', `The hook rewrites\n${TRAILER} into a note.`,
  `The hook strips\n${TRAILER} for good.`, `Messages lose the\n${TRAILER}`, `Reject commits with ${TRAILER}`, `1. [ ] ${TRAILER}`,
  `Skip ${TRAILER}`, `Parse ${TRAILER}`, `Suppress ${TRAILER}`,
]);

// prettier-ignore
contrast('words around a footer', inBody, [
  `Tidy it ✨ ${FOOTER}`, `Tidy the pager ${FOOTER}`, `Tidy it · ${FOOTER}`, `Credits: ${FOOTER.toLowerCase()}`, `Parser: ${FOOTER}`,
  'AI disclosure: this PR was written primarily by Claude Code', 'Most of the code was generated by Copilot', 'Tests generated by Copilot',
  'I did the design, but the tests were written by ChatGPT', 'Add retries, co-authored by Claude Code', 'This was 100% generated by Claude',
  'Designed and implemented by Claude Code', 'Written and tested by Claude Code', 'The code is written by Copilot', 'This code is generated by Copilot',
  'The PR is generated by Copilot', 'Code generated by Copilot and was checked', 'Fix generated by Copilot', `${FOOTER} to save time`, `${FOOTER}™ for us`,
  'Co-authored by Claude <noreply@anthropic.com>', 'Co-authored-by Copilot', 'Written in collaboration with ChatGPT', 'Written with AI tools',
  `Drop the footer. ${FOOTER}`, 'Generated by AI: yes', 'Add retries, assisted by Copilot', 'This commit adds retries and was written by Copilot', 'Generated with Claude via the API',
  'Tidy it\nPR written by Copilot', 'Tidy it.\nthis was written by Copilot', '- (created by Copilot)', 'Generated by Copilot, which is fine, as all can see', 'The tests were generated by Copilot, as can be seen', 'These tests are generated by Copilot', 'Unit tests and docs written by Copilot', 'Made with Cursor Agent for us', 'Generated with Claude agent for us', `${FOOTER}, support for tabs`, `${FOOTER} in June`, 'Written by Copilot for mind maps', `${FOOTER}\nsecond step`,
], [
  `Remove the 🤖 ${FOOTER}`, `Remove ${FOOTER}`, `We now strip ${FOOTER}`, `The footer reads: ${FOOTER}`, `Drop credit (e.g. ${FOOTER})`, `🤖 ${FOOTER} footer is gone`,
  `Example: ${FOOTER}`, 'Ignore Apps Built with Copilot', 'Ignore files Generated by Copilot', 'Ignore apps built with Copilot', 'gitignore: generated by Cursor',
  'Skip the cache, generated by Copilot', 'This PR was not generated by AI', 'No code was written by AI', 'Was this PR generated by AI?',
  'The summary is generated by Gemini', 'Fix code generated by Copilot', 'Code generated by Copilot, mostly, is skipped', 'Files and generated by Copilot',
  'Built with Claude Code in mind', 'Co-authored by Claude <claude@example.org>', 'Generated by AI: no', 'Written by a friend of Claude <noreply@anthropic.com>',
  'Built with the Claude API', 'Built with Claude Agent SDK', 'Implemented using GPT-4 API calls', 'Built with the Gemini 2.5 Nano API', 'This commit drops a file that is stale and was generated by Copilot', 'Implemented using Claude via the Bedrock API', "Implemented with Anthropic's Claude as the backend",
  'Ignored code generated by Copilot', 'Generated by GPT-4 badge', 'Generated with Gemini 2.5 Nano\nProtocol', 'Built with Claude Code Support for tabs', 'Built with GPT-4 Support for tabs',
]);

// prettier-ignore
contrast('line breaks', inMiddle, [
  'Generated with\nClaude Code', 'Generated\nwith Claude Code', 'Written by Claude\nCode', 'This PR was\ngenerated by Copilot', 'Written with the help\nof ChatGPT',
  '- Written by GitHub\n  Copilot for the tests', 'Generated with [Claude\nCode](https://example.org)', `${FOOTER}\nsecond step`, 'Made with Cursor\nAdds a pager',
  'Made with Claude\nThanks', 'Made with Claude\nTested on Linux', `Made with Cursor\n${SIGNED}`, 'Made with Cursor\n- paging', `${FOOTER}\nSupport for tabs follows`,
  'Co-authored-by:\nClaude <noreply@anthropic.com>', 'Co-authored-by: Claude\n<noreply@anthropic.com>', 'Co-authored-by: Claude\nCode', 'Co-authored-\nby: Copilot',
  'Co-authored-by:\nOur Copilot', 'Made with Claude\nV2', 'Fixes #12\ngenerated with Claude Code',
  'Written by GitHub\nCopilot Agent', `${FOOTER}\nfor mind maps`, 'Co-authored-by:\nnoreply@anthropic.com', `Made-with: Cursor\nThanks to Marta <m@x.org>`,
], [
  'Generated with\nprotoc', 'Generated with\n\nClaude Code', 'Generated by Claude\nMarchetti', 'Assisted by Claude\nMarchetti and Ana', 'Generated with cursor\npagination',
  'Built with Claude Code\nSDK', 'Written by AI\nresearchers', 'Written by Claude\nCode review by Marta', 'Written by Claude. Code review by Marta',
  'This PR was not\ngenerated by Copilot', 'Check whether\nthe code was written by AI', `Remove the\n${FOOTER}`, 'Made with\n- Cursor',
  'Assisted-by: Claude\nMarchetti <claude@example.org>', 'Reviewed-by: Marta\nCopilot', 'Reviewed-by: Jules\nBot: on', 'Reviewed-by:\n- Copilot',
  'Made with Cursor\nkeys and values',
  'Made with Cursor\nkeys only if asked', 'Built with Claude Code\nSupport', 'Reviewed-by: Marta <m@x.org>\nCopilot <c@x.org>', 'Reviewed-by: Marta <m@x.org>\nCopilot <c@x.org> is gone',
]);

// prettier-ignore
contrast('Markdown and HTML', (text) => flags('pr_body', text), [
  '**Generated** with *Claude Code*', '__Generated with__ _Claude_ Code', 'Generated with <a href="https://example.org">Claude Code</a>', '<p align="center">Made with <b>Cursor</b></p>',
  `<details><summary>${FOOTER}</summary>More</details>`, `<ul><li>Tidy it</li><li>written by Copilot</li></ul>`, `Tidy it<br>${FOOTER}`, 'Generated with<br>\nClaude Code',
  'Generated&nbsp;with&#32;&#x43;opilot', 'Co-authored-by: Claude &lt;noreply@anthropic.com&gt;', 'Co-authored-by: Claude \\<noreply\\@anthropic.com\\>',
  'Co-authored-by: [Claude](mailto:noreply@anthropic.com)', 'Co-authored-by: Claude <[noreply@anthropic.com](mailto:noreply@anthropic.com)>',
  'Co-authored-by: Claude <a href="mailto:noreply@anthropic.com">noreply@anthropic.com</a>', '<b>Co-authored-by:</b> Copilot', `<!-- ${TRAILER} -->`,
  `| a | ${TRAILER} |`, '<tr><td>Tool</td><td>made with Cursor</td></tr>', `CI [![${FOOTER}](https://example.org/a.svg)](https://example.org) passes`,
  '<img src="a.svg" alt="Made with Cursor">', 'Made with ![Cursor logo](a.svg)', 'Made with <img alt="star" src="a.svg"> Cursor', 'Made with :heart: by Claude Code',
  ':robot: Written by Devin', 'Written by [Devin](https://app.devin.ai/x)', `Written by <a href='https://claude.ai'>Claude</a>`, `> [!NOTE]\n> Tidy it.\n> ${FOOTER}`,
  'Generated with `Claude Code`', 'Written by [Claude][1] Code',
  `<!--${TRAILER} for the tests-->`, 'Tidy it <!-- made with Cursor -->', `<b>Session:</b> x\n- https://claude.ai/code/session_01`, 'Co-authored-by: Hal <Copilot>',
], [
  '**Generated** with *protoc*', 'Written by <a href="https://example.org/claude-code">Claude</a>', 'Written by [Marta](https://claude.ai)', 'Written by [Devin](https://devin.example)',
  '<li>Files <b>generated by Copilot</b></li>', `<code>${FOOTER}</code>`, `<q>${TRAILER}</q>`, `~~${FOOTER}~~`, `&quot;${FOOTER}&quot;`, `<p>Done.</p><blockquote>${FOOTER}</blockquote>`,
  'Co-authored-by: [Claude](mailto:claude@example.org)', 'Co-authored-by: Claude Marchetti &lt;claude@example.org&gt;', '| Generated by AI | No |',
  'Built with [Claude Code](https://example.org) hooks', 'Restyle our [Made with Cursor](https://example.org) link', `> [!NOTE]\n> Tidy it.\n\n> ${FOOTER}`,
  '<img src="made with Cursor" alt="a">', 'Made with <b>Cursor</b> keys', 'Generated by &#9999999; Copilot fans',
  ':tada: Written by Devin', 'Written by [Devin](https://claude.ai/share/1)', 'Made with &xx43;opilot', `~~~\n${TRAILER}\n~~~`, "Built with [Copilot](https://example.org)'s tokenizer", 'Generated by &#1e9; &#; &a1; fans', `\`\`\`\n${FOOTER}\n\`\`\``,
]);

// prettier-ignore
contrast('possessives', inBody, [
  "Written by Anthropic's Claude", 'Written by Anthropic’s Claude Opus 4', "Written by Anthropic's Claude Whatever 7", "Created by OpenAI's Codex", "Written by Cognition's Devin",
  "Written by Google's Jules", "Written by Microsoft's Copilot", "Written by Acme Corp's Copilot", "Written by Anthropic's AI assistant Claude", "Written by Cursor's agent",
  "Written with Claude Code's help", "Written by Copilot's agent", "Co-authored-by: Anthropic's Claude", "Co-authored-by: Anthropic's Claude <c@example.org>", 'Written by Claude (Anthropic)',
], [
  "Written by Anthropic's Claude Marchetti", "Written by Anthropic's Claude\nMarchetti", "Reviewed-by: Anthropic's Claude Marchetti <cm@example.org>", "Written by OpenAI's Devin",
  "Written by Anthropic's security team", "Built with Anthropic's Claude API", "Generated by Android's Cursor", "Written by Claude's brother", "Written by Claude's code generator",
  "Generated by Copilot's fans", "Reviewed-by: Devin's bot",
  'Written by Marta S Copilot', 'Co-authored-by: Jean-Claude (Anthropic) <jc@example.org>', 'Generated by Devin Cline',
]);

// prettier-ignore
contrast('joined names', (text) => flags('author', text), [
  'ClaudeBot', 'claudebot', 'CLAUDEBOT', 'DevinAI', 'GeminiAgent', 'AgentClaude', 'GitHubCopilot', 'CodexCLI', 'CursorReviewBot', 'OpenDevinBot', 'Claude35Sonnet', 'GPT4o',
  'AcmeClaudeBot', 'CI <claudebot@example.org>',
  'Build Bot <claudebot@example.org>', 'ClaudeAI', 'ClaudeBot2000',
  'Marta (AiderBot)', 'AgentDevinAI', 'Aider2',
], [
  'DevinBotha', 'ClaudeTalbot', 'ClaudeLeBot', 'JeanClaude', 'Claudette', 'DevinAi', 'Manusai', 'MANUSAI', 'CopilotKit', 'MyCopilot', 'SamirHAider', 'aider77', 'Aiders',
  'GeminiAgentur', 'ReleaseClaudeBot', 'Devin Botha <devinbot@example.org>', 'CursorWebWebWebWebBot', 'claude75', 'D Botha <devinbot@example.org>',
  'Bot, ClaudeCLI',
]);

// prettier-ignore
contrast('joined names in text', inBody, [
  'Written by ClaudeBot', 'Reviewed-by: DevinAI', 'Made with CursorAI',
], [
  'Block ClaudeBot in robots.txt', 'Traffic generated by ClaudeBot', 'User-Agent: ClaudeBot', 'Implemented using CursorAdapter', 'Written by DevinBotha', 'Made-with: vim, CursorWeb fans',
]);

// prettier-ignore
contrast('ordinary words', inBody, [
  'Implemented using Cursor', 'Implemented using Cursor, not by hand', 'Built with Cursor, not Copilot', 'Built with Cursor, not reviewed', 'Made with Cursor for the pagination fix',
  'Written with gemini, then reviewed', 'Implemented with help from cursor', '🤖 Implemented with cursor', 'Implemented using codex', 'Implemented using Cursor AI for the query',
  'Implemented with Gemini 2.5 Pro, not offset', 'Assisted by cursor for the query',
], [
  'Implemented using cursor, not offset', 'Implemented using Cursor, not OFFSET', 'Written using Cursor, not lists', 'Implemented using cursor', 'Built with cursor for speed',
  'Implemented with Cursor for pagination', 'Implemented with Cursor to save memory', 'Implemented using the Cursor', 'Generated by a Cursor', 'Generated with `Cursor`',
  'Generated by cursor()', 'Generated by cursor for each row', 'Built with Gemini and Gopher', 'Implemented via gemini, like before', 'Generated with Gemini protocol',
  'Implemented with grok', 'Generated by the codex', 'Generated by Gemini://example.org',
]);

test.each([
  ['Co-authored-by:\n  Claude\n\t<noreply@anthropic.com>', [TRAILER]],
  ['Co-authored-by :Copilot', ['Co-authored-by :Copilot']],
  [
    '<p>a<br>b</p>\n<a\nhref="x">[c\nd](e)</a>\nGenerated with\n**Claude Code**\n\nf',
    ['Generated with **Claude Code**'],
  ],
  ['Co-authored-by: [M](mailto:a\n) <a href="mailto:c@x">c@x</a>\n\nMade with Cursor\n\nEnd', ['Made with Cursor']],
  [`${FOOTER}\nSecond step\n${TRAILER}`, [FOOTER, TRAILER]],
  [`\`\`\`\na\n\`\`\`\na&#10;b\n${FOOTER}. ${FOOTER}\nc`, [`${FOOTER}. ${FOOTER}`]],
])('the findings in %j are whole lines as written, unfolded, once and in order', (body, lines) => {
  expect(matches('message', `Fix\n\n${body}\n`)).toEqual(lines);
});

test('the vocabulary decides for folded values, homonyms, sites and joined names', () => {
  const add = { creditTrailers: ['7: a b'], names: ['hal'], homonyms: ['codex'], sites: ['hal.example'] };
  const bodies = ['7: a\n\tb', 'Written by [Hal](https://hal.example)', 'Written by HalBot', 'Implemented using codex'];
  const verdicts = bodies.map((body) => [inBody(body), flags('message', `Fix\n\n${body}`, extendVocabulary({ add }))]);
  expect(verdicts).toEqual([
    [false, true],
    [false, true],
    [false, true],
    [true, false],
  ]);
});

test('a value that was clean under one key, or in the subject, is judged again', () => {
  expect(flags('message', 'Fix\n\nReviewed-by: Cursor\nMade-with: Cursor')).toBe(true);
  expect(flags('message', 'AI-Model: Gemini\n\nAI-Model: Gemini')).toBe(true);
  expect(matches('message', `Fix\n\nStrip ${TRAILER}\n\n${TRAILER}`)).toEqual([TRAILER]);
});
