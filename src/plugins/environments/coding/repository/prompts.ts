/** What each agent is told about work on a repository. */
import { basename } from 'node:path'
import type { Draft } from './draft.ts'
import { excerpt, listing } from './tools.ts'

export type Agent = 'planner' | 'coder' | 'debugger' | 'explainer'

export interface Brief {
  /** The newest last. */
  requests: string[]
  plan?: string
  error?: string
}

export const SYSTEMS: Record<Agent, string> = {
  planner:
    'You plan a change to a project. Look at what you need with the tools, and answer with a short numbered list.',
  coder:
    'You change a project with the tools. Make the smallest edit that does what is asked, and then say what you did.',
  debugger:
    'You fix a project with the tools. Mend the code and not its tests, with the smallest edit, and then say what you did.',
  explainer: 'You explain the code of a project in a few plain sentences. Look at what you need with the tools.',
}

const MOST_NAMED = 3
const NAMED_CHARACTERS = 8000
const DIFF_CHARACTERS = 6000

/** The project's layout, and the text of the files that the user has named. */
export async function surveyOf(draft: Draft, { requests }: Brief): Promise<string> {
  const paths = await draft.paths()
  const words = new Set(
    requests
      .join(' ')
      .match(/[\p{L}\p{N}_.-]+(\/[\p{L}\p{N}_.-]+)*/gu)
      ?.map((word) => word.replace(/^\.\/|\.+$/g, '')),
  )
  const whole = paths.filter((path) => path.includes('.') && words.has(path))
  const named = (
    whole.length > 0 ? whole : paths.filter((path) => path.includes('.') && words.has(basename(path)))
  ).slice(0, MOST_NAMED)
  const shown = [`The project has:\n${listing(paths)}`]
  for (const path of named) {
    const text = await draft.read(path)
    if (text) shown.push(`${path}:\n\`\`\`\n${excerpt(text, 1, NAMED_CHARACTERS / named.length).trimEnd()}\n\`\`\``)
  }
  return shown.join('\n\n')
}

export function promptOf(agent: Agent, { requests, plan, error }: Brief, survey: string, diff: string): string {
  const earlier = requests.slice(0, -1)
  return [
    survey,
    earlier.length > 0 && `Asked before:\n${earlier.join('\n')}`,
    diff && `Changed so far:\n${diff.slice(0, DIFF_CHARACTERS).trimEnd()}`,
    requests.at(-1),
    plan && agent === 'coder' && `A plan:\n${plan}`,
    error && agent !== 'planner' && `What went wrong:\n${error}`,
  ]
    .filter(Boolean)
    .join('\n\n')
}
