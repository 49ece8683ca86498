/** What each agent of the coding team is told. Imported teacher sets use the same words, so students meet no surprises. */
import type { Language } from 'reins/code'

/** The blackboard: what the team has so far. */
export interface Board {
  request: string
  language: Language
  /** A whole program is wanted, and not a function. */
  stdin?: boolean
  plan?: string
  code?: string
  /** What is known to be wrong with the code. */
  error?: string
}

export type Agent = 'planner' | 'coder' | 'tester' | 'debugger' | 'explainer' | 'router'

export function fenced(code: string, language: Language): string {
  return `\`\`\`${language}\n${code}\n\`\`\``
}

const paragraphs = (...parts: (string | undefined)[]) => parts.filter(Boolean).join('\n\n')
const withCode = ({ request, code, language }: Board) =>
  paragraphs(request, code && !request.includes(code) ? `The code:\n${fenced(code, language)}` : undefined)

const ASSERTS: Record<Language, string> = {
  python: 'assert f(input) == expected',
  javascript: 'assert.deepStrictEqual(f(input), expected)',
  typescript: 'assert.deepStrictEqual(f(input), expected)',
}

const ASK_FOR_CASES =
  'Write three to five tests of that program. In place of assertions, give one JSON list like: [{"input": "1 2\\n", "output": "3\\n"}]'

export const PROMPTS: Record<Agent, { system: string; ask(board: Board): string }> = {
  planner: {
    system: 'You plan code. Reason step by step in a short numbered list, and write no code.',
    ask: ({ request }) => request,
  },
  coder: {
    system: 'You write code. Answer with one code block that holds the whole solution.',
    ask: ({ request, plan }) => paragraphs(request, plan && `A plan:\n${plan}`),
  },
  // It is not shown the code, so that it tests what was asked for and not what was written.
  tester: {
    system: 'You write tests. Answer with one code block of assertions. Do not write the function itself.',
    ask: ({ request, language, stdin }) =>
      paragraphs(
        request,
        stdin ? ASK_FOR_CASES : `Write three to five tests of that function, each like: ${ASSERTS[language]}`,
      ),
  },
  debugger: {
    system: 'You fix code. Answer with one code block that holds the whole corrected solution.',
    ask: (board) => paragraphs(withCode(board), board.error && `What went wrong:\n${board.error}`),
  },
  explainer: {
    system: 'You explain code in a few plain sentences.',
    ask: withCode,
  },
  router: {
    system:
      'You sort requests. Answer with one word: write, debug or explain if it is about code, and otherwise decline.',
    ask: ({ request }) => request,
  },
}
