/** What a person sees of a selection. */
import { createHash } from 'node:crypto'
import type { Block } from 'reins'
import type { Candidate } from './candidates.ts'
import { type Chunk, withTitle } from './chunking.ts'
import type { Gold } from './gold.ts'
import type { Selection } from './selection.ts'
import { UNDER } from './structure.ts'

const MOST_NAMED = 8
const PROSE = /\.(pdf|docx?|txt|md|html?|rst|odt|rtf)$/i

/** Stands for a chunk in a rating. */
export function keyOf(chunk: Chunk): string {
  return createHash('sha256')
    .update(`${chunk.file} ${chunk.start} ${withTitle(chunk)}`)
    .digest('hex')
    .slice(0, 12)
}

function sourceOf({ title, file, line, page }: Chunk): string {
  const place = file && `${file}${line ? `:${line}` : page ? `, page ${page}` : ''}`
  const name = title.split(UNDER).pop()
  return [place, name !== file && name].filter(Boolean).join('  ') || 'untitled'
}

export function itemOf(chunk: Candidate, about: string, isChosen: boolean, isGold = false): Block {
  const title = `${isGold ? '● ' : ''}${sourceOf(chunk)} (bm25 #${chunk.bm25Rank}, dense #${chunk.denseRank})`
  return { kind: 'item', key: keyOf(chunk), role: 'selector', about, title, text: chunk.text, isChosen }
}

/** The worst first and the taken ones last, so that going up from the answer meets the best first. */
export function outcomeOf(
  question: string,
  { candidates, taken, tokens }: Selection,
  chunks: number,
  gold?: Gold,
): Block[] {
  const skipped = [...candidates.keys()].filter((place) => !taken.includes(place)).reverse()
  const items = [...skipped, ...taken].map((place) =>
    itemOf(candidates[place], question, taken.includes(place), gold?.holds[place]),
  )
  const total = `Took ${taken.length} of ${candidates.length} candidates (${chunks} chunks), ${tokens} tokens.`
  return [...items, { kind: 'text', text: gold?.needed ? `${total} ● marks evidence.` : total }]
}

/** For a person who is the selector. */
export function offerOf({ candidates, taken }: Selection, place: number): Block[] {
  const title = `${place + 1} of ${candidates.length}, ${taken.length} taken: ${sourceOf(candidates[place])}`
  return [{ kind: 'text', title, text: candidates[place].text }]
}

export function welcomeOf(documents: number, examples: string[], leftOut: string[]): Block[] {
  const title = `Ask about ${documents} document${documents === 1 ? '' : 's'}.${examples.length > 0 ? ' For example:' : ''}`
  const unread = leftOut.length > 0 ? [leftOutText(leftOut)] : []
  return [{ kind: 'text', title, text: [...examples.map((example) => `• ${example}`), ...unread].join('\n') }]
}

export function leftOutText(files: string[]): string {
  // Images and the like are no surprise, so they come last.
  const named = files.toSorted((a, b) => Number(PROSE.test(b)) - Number(PROSE.test(a))).slice(0, MOST_NAMED)
  const more = files.length > MOST_NAMED ? ` and ${files.length - MOST_NAMED} more` : ''
  return `Left out, as unreadable, linked or of another kind: ${named.join(', ')}${more}.`
}
