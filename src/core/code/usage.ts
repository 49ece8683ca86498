/** Watches what a program and all that it starts use together, which no limit on a single process bounds. */
import { readdirSync, readFileSync } from 'node:fs'
import { addTo } from '../base/group-by.ts'

/** In bytes, but for the processes. */
export interface Usage {
  processes: number
  memory: number
  written: number
}

const MILLISECONDS = 200
const NAMES = { processes: 'too many processes', memory: 'out of memory', written: 'too much written to files' }

/** Only on Linux. Returns what ends the watch. */
export function watchUsage(pid: number | undefined, most: Partial<Usage>, onOver: (what: string) => void): () => void {
  if (!pid || process.platform !== 'linux') return () => {}
  const timer = setInterval(() => {
    const used = usageOf(pid)
    for (const key of ['processes', 'memory', 'written'] as const)
      if (used[key] > (most[key] ?? Infinity)) onOver(NAMES[key])
  }, MILLISECONDS)
  return () => clearInterval(timer)
}

function usageOf(root: number): Usage {
  const children = new Map<string, string[]>()
  for (const pid of readdirSync('/proc').filter((name) => /^\d+$/.test(name))) {
    const [, parent] = /.*\) \S (\d+)/s.exec(fileOf(pid, 'stat')) ?? []
    addTo(children, parent, pid)
  }
  const family = new Set([String(root)])
  for (const pid of family) for (const child of children.get(pid) ?? []) family.add(child)
  const total = (file: string, field: RegExp) =>
    [...family].reduce((sum, pid) => sum + Number(field.exec(fileOf(pid, file))?.[1] ?? 0), 0)
  return {
    processes: family.size,
    memory: 1024 * total('status', /^RssAnon:\s*(\d+)/m),
    written: total('io', /^wchar: (\d+)/m),
  }
}

function fileOf(pid: string, name: string): string {
  try {
    return readFileSync(`/proc/${pid}/${name}`, 'latin1')
  } catch {
    // It has just ended.
    return ''
  }
}
