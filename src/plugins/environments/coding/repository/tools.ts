/** What agents list, search, read and edit a project with. A mistake goes back to the model as advice. */
import { posix } from 'node:path'
import type { Tool } from 'reins'
import { z } from 'zod'
import type { Draft } from './draft.ts'

const MOST_LISTED = 100
const MOST_FOUND = 40
const LONGEST_LINE = 200
const MOST_READ = 12_000

export const EDITING = ['edit', 'write', 'remove']

const file = z.string().describe("The file's path from the project's folder")
const tidy = (path: string) => posix.normalize(path.trim()).replace(/^\/+|\/+$/g, '')
const missing = (path: string) => `There is no text file ${path}. Use list or search to find one.`
const tool = <Arguments>(given: Tool<Arguments>) => given as Tool

/** Every path under `folder` if there are few, and otherwise what lies directly in it. */
export function listing(paths: string[], folder = '.'): string {
  const start = /^\.?$/.test(folder) ? '' : `${folder}/`
  const inside = paths.filter((path) => path.startsWith(start))
  const nearest = (path: string) => path.slice(0, path.indexOf('/', start.length) + 1 || undefined)
  const shown = inside.length <= MOST_LISTED ? inside : [...new Set(inside.map(nearest))]
  const more = shown.length > MOST_LISTED ? [`and ${shown.length - MOST_LISTED} more`] : []
  return [...shown.slice(0, MOST_LISTED), ...more].join('\n')
}

/** As much as fits from a line on, and where to go on. */
export function excerpt(text: string, line = 1, most = MOST_READ): string {
  const rest = text
    .split('\n')
    .slice(line - 1)
    .join('\n')
  if (rest.length <= most) return rest
  const shown = rest.slice(0, rest.lastIndexOf('\n', most) + 1 || most)
  return `${shown}[The file goes on. Read it from line ${line + Math.max(1, shown.split('\n').length - 1)}.]`
}

export function readingTools(draft: Draft): Tool[] {
  return [
    tool({
      name: 'list',
      description: 'Lists the files in a folder of the project.',
      parameters: z.object({ folder: z.string().default('.') }),
      run: async ({ folder }) => listing(await draft.paths(), tidy(folder)) || `There is no folder ${folder}.`,
    }),
    tool({
      name: 'search',
      description: 'Finds the lines that hold a text, in all files.',
      parameters: z.object({ text: z.string().min(1) }),
      run: ({ text }) => search(draft, text),
    }),
    tool({
      name: 'read',
      description: 'Reads a file, from its start or from a line.',
      parameters: z.object({ path: file, line: z.int().min(1).default(1) }),
      async run({ path, line }) {
        const text = await draft.read(tidy(path))
        return text === null ? missing(path) : excerpt(text, line)
      },
    }),
  ]
}

async function search(draft: Draft, wanted: string): Promise<string> {
  const found: string[] = []
  async function* candidates(): AsyncIterable<string> {
    yield* draft.changes.keys()
    for await (const path of (await draft.open()).filesWith(wanted)) if (!draft.changes.has(path)) yield path
  }
  for await (const path of candidates()) {
    for (const [at, line] of ((await draft.read(path)) ?? '').split('\n').entries()) {
      if (!line.toLowerCase().includes(wanted.toLowerCase())) continue
      if (found.length === MOST_FOUND) return [...found, 'There are more. Search for a longer text.'].join('\n')
      found.push(`${path}:${at + 1}: ${line.trim().slice(0, LONGEST_LINE)}`)
    }
  }
  return found.join('\n') || 'No file holds that text.'
}

class Mistake extends Error {}

export function editingTools(draft: Draft): Tool[] {
  async function change(path: string, rewrite: (text: string | null) => string | null): Promise<string> {
    try {
      return (await draft.change(tidy(path), rewrite)) ? 'Done.' : `${path} may not be changed.`
    } catch (error) {
      if (error instanceof Mistake) return error.message
      throw error
    }
  }
  function existing(path: string, text: string | null): string {
    if (text === null) throw new Mistake(missing(path))
    return text
  }
  /** Models end lines in one way, whatever the file does. */
  const endedLike = (original: string | null, text: string) =>
    original?.includes('\r\n') && !text.includes('\r') ? text.replaceAll('\n', '\r\n') : text

  return [
    tool({
      name: 'edit',
      description: 'Replaces one piece of a file with new text.',
      parameters: z.object({ path: file, old: z.string().min(1).describe('Copied exactly'), new: z.string() }),
      replays: true,
      run: (asked) =>
        change(asked.path, (current) => {
          const text = existing(asked.path, current)
          const parts = text.split(text.includes(asked.old) ? asked.old : endedLike(text, asked.old))
          if (parts.length === 1) throw new Mistake('The file does not hold that old text. Copy it exactly.')
          if (parts.length > 2) throw new Mistake(`That old text is there ${parts.length - 1} times. Give more of it.`)
          return parts.join(endedLike(text, asked.new))
        }),
    }),
    tool({
      name: 'write',
      description: 'Makes a file, or replaces all of it.',
      parameters: z.object({ path: file, text: z.string() }),
      replays: true,
      run: ({ path, text }) => change(path, (current) => endedLike(current, text)),
    }),
    tool({
      name: 'remove',
      description: 'Deletes a file.',
      parameters: z.object({ path: file }),
      replays: true,
      run: ({ path }) =>
        change(path, (current) => {
          existing(path, current)
          return null
        }),
    }),
  ]
}
