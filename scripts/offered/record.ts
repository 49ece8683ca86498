/** The record of what Reins offers is a list of facts, a line each. A release may add to it and never take away. */
import { readFileSync } from 'node:fs'
import { packagePath } from '../../src/core/package.ts'

export const RECORD = packagePath('test', 'offered', 'record.txt')

const NEEDS = ' needs only: '

export function readRecord(): string[] {
  return readFileSync(RECORD, 'utf8').split(/\r?\n/).filter(Boolean)
}

/** The fact that no more than these have to be given. Without it, a new required flag would pass for an addition. */
export function needs(owner: string, names: string[]): string {
  return `${owner}${NEEDS}[${names.toSorted().join(' ')}]`
}

export function compare(recorded: string[], offered: string[]): { lost: string[]; added: string[] } {
  const [before, now] = [new Set(recorded), new Set(offered)]
  const added = [...now].filter((fact) => !before.has(fact))
  const lost = recorded.filter((fact) => !now.has(fact) && !offered.some((other) => asksLess(other, fact)))
  return { lost, added }
}

function asksLess(fact: string, than: string): boolean {
  const [owner, allowed] = than.split(NEEDS)
  if (!allowed || !fact.startsWith(owner + NEEDS)) return false
  const namesIn = (list: string): string[] => list.match(/[^[\] ]+/g) ?? []
  return namesIn(fact.split(NEEDS)[1]).every((name) => namesIn(allowed).includes(name))
}

/** Why the check fails, if it does. */
export function complaint(recorded: string[], offered: string[]): string | undefined {
  const { lost, added } = compare(recorded, offered)
  const listed = (facts: string[]) => facts.map((fact) => `\n  ${fact}`).join('')
  if (lost.length > 0) return `Users rely on these, and they no longer hold. Put them back:${listed(lost)}`
  if (added.length > 0) return `These are new. If they are to be kept for good, run: npm run offer${listed(added)}`
  return undefined
}

export function extended(recorded: string[], offered: string[]): string[] {
  return [...new Set([...recorded, ...offered])].sort()
}
