/** What in a workspace's folder is Reins's own. With `--workspace`, the folder may also hold the user's files. */
import { closeSync, existsSync, lstatSync, openSync, readdirSync, readFileSync, readSync, statSync } from 'node:fs'
import { basename, dirname, join, resolve } from 'node:path'

export const VERSION_FILE = 'workspace.json'
export const USUAL_NAME = '.reins'
export const OWN_FILES = [VERSION_FILE, 'sessions.jsonl', 'feedback.jsonl', 'offers.jsonl', 'forms.json']
export const OWN_FOLDERS = ['datasets', 'evaluations', 'recipes', 'rewards', 'runs', 'spending', 'traces', 'unfinished']

/** What stands beside a file while it is locked or replaced. */
export const PASSING = /\.(lock|lock\.json|gate\.lock|[0-9a-f-]{36}\.tmp)$/
const GLIMPSE_BYTES = 32

export interface Place {
  root: string
  /** The way down from the root. */
  parts: string[]
}

export function isOwnName(name: string): boolean {
  return OWN_FOLDERS.includes(name) || OWN_FILES.includes(name.replace(PASSING, ''))
}

/** The workspace that a path belongs to, if any. Workers and the queue write there without opening it. */
export function placeOf(path: string): Place | undefined {
  const parts: string[] = []
  for (let at = resolve(path); at !== dirname(at); at = dirname(at)) {
    parts.unshift(basename(at))
    const root = dirname(at)
    const isFirstWrite = parts.length === 1 && parts[0] === VERSION_FILE
    if (isOwnName(parts[0]) && (isFirstWrite || isStamped(join(root, VERSION_FILE)))) return { root, parts }
  }
  return undefined
}

/** Reins's files and folders, from the root. Where a folder also holds the user's, as their own runs/ may, its own in that. */
export function ownEntries(root: string): string[] {
  const folders = OWN_FOLDERS.flatMap((name) => {
    const folder = join(root, name)
    if (!existsSync(folder) || !statSync(folder).isDirectory()) return []
    if (basename(root) === USUAL_NAME || !lstatSync(folder).isDirectory()) return name
    const names = readdirSync(folder)
    const own = names.filter((each) => isOwnIn(folder, each, names))
    return own.length === names.length ? name : own.map((each) => `${name}/${each}`)
  })
  return [...OWN_FILES, ...folders]
}

function isOwnIn(folder: string, name: string, names: string[]): boolean {
  const path = join(folder, name)
  if (PASSING.test(name) || /^\.[0-9a-f-]{36}$/.test(name)) return true
  const kind = basename(folder)
  if (kind === 'runs') return isStamped(join(path, 'run.json'))
  if (kind === 'rewards') return name === 'judge' || existsSync(join(path, 'verdicts.jsonl'))
  // A page, a dataset's documents and the like are named after a file that has the stamp.
  const stem = name.replace(/\.[^.]*$/, '')
  return [name, `${stem}.jsonl`, `${stem}.json`].some((each) => names.includes(each) && isStamped(join(folder, each)))
}

/** Every record that Reins stores names its format, first or last. */
function isStamped(file: string): boolean {
  try {
    if (basename(dirname(file)) === 'recipes') return /"format":\d+\}$/.test(readFileSync(file, 'utf8'))
    const descriptor = openSync(file, 'r')
    try {
      const start = Buffer.alloc(GLIMPSE_BYTES)
      return /^\{\s*"format":\s*\d/.test(start.toString('latin1', 0, readSync(descriptor, start)))
    } finally {
      closeSync(descriptor)
    }
  } catch {
    return false
  }
}
