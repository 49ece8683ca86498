/** What a selector learns from: questions with marked evidence, and what a person marked, chose and rated in sessions. */
import { type Entry, type Job, type Split, UserError } from 'reins'
import type { Shortlist } from '../candidates.ts'
import { keyOf } from '../display.ts'
import { type Gold, paragraphsIn } from '../gold.ts'
import type { Search } from '../session.ts'

/** `trust` says how much each candidate's label counts, from 0 to 1. */
export type Example = { list: Shortlist; gold: Gold; trust: number[] }

type Session = Awaited<ReturnType<Job['sessions']>>[number]

/** A bad answer may be the answerer's fault, and a chunk that was left unmarked may not have been read. */
const TRUST = { mark: 1, choice: 1, goodAnswer: 0.5, badAnswer: 0.25, unmarked: 0.3 }
const AT_ONCE = 32

export async function taskExamples(job: Job, split: Split, limit: number): Promise<Example[]> {
  const tasks = await job.tasks(split, limit)
  const examples: Example[] = []
  while (tasks.length > 0) {
    job.starting?.throwIfAborted()
    const playing = tasks
      .splice(0, AT_ONCE)
      .map((task) => job.play(task, { name: 'skipper', act: () => [0] }, { seed: 0 }))
    for (const { episode } of (await Promise.all(playing)).flat()) {
      if (episode.ending.status === 'failed') throw new UserError(episode.ending.error)
      const { list, gold } = episode.journal.filter(isCandidates)[0].value as Omit<Example, 'trust'>
      if (gold.holds.includes(true)) examples.push({ list, gold, trust: gold.holds.map(() => 1) })
    }
  }
  return examples
}

/** One for each question that got some feedback. */
export function sessionExamples(session: Session): Example[] {
  const { journal } = session.episode
  const starts = journal.flatMap((entry, at) => (isCandidates(entry) ? at : []))
  return starts.flatMap((start, at) => exampleIn(journal.slice(start, starts[at + 1]), session) ?? [])
}

function isCandidates(entry: Entry): entry is Extract<Entry, { kind: 'effect' }> {
  return entry.kind === 'effect' && entry.name === 'candidates'
}

function exampleIn(entries: Entry[], { ratings, isByPerson }: Session): Example | undefined {
  const [offered, ...searched] = entries.flatMap((entry) => {
    if (entry.kind !== 'effect' || !['candidates', 'search'].includes(entry.name)) return []
    const value = entry.value as Shortlist | Pick<Search, 'list'>
    return 'list' in value ? value.list : value
  })
  const actions = entries.filter((entry) => entry.kind === 'action')
  const answer = ratings[entries.find(({ kind }) => kind === 'turn')?.id ?? '']

  // Later lines hold over earlier ones. A middling score says nothing.
  const labels = new Map<string, { isUseful: boolean; trust: number }>()
  const label = (key: string, score: number | undefined, trust: number) => {
    if (score !== undefined && score !== 0.5) labels.set(key, { isUseful: score > 0.5, trust })
  }
  for (const [place, { action, allowed }] of actions.entries()) {
    const [key, isTaken] = [keyOf(offered.candidates[place]), action[0] > 0.5]
    if (allowed?.[1] === false) continue
    if (isByPerson) label(key, Number(isTaken), TRUST.choice)
    else if (isTaken) label(key, answer, answer > 0.5 ? TRUST.goodAnswer : TRUST.badAnswer)
  }
  for (const entry of entries)
    for (const block of entry.kind === 'note' ? entry.blocks : [])
      if (block.kind === 'item') label(block.key, ratings[`${entry.id}/${block.key}`], TRUST.mark)
  if (labels.size === 0) return undefined

  const list = searched.at(-1) ?? offered
  const own = list.candidates.map((candidate) => labels.get(keyOf(candidate)))
  const holds = own.map((each) => each?.isUseful ?? false)
  const needed = paragraphsIn(list.candidates.filter((_, place) => holds[place]))
  return { list, gold: { needed, holds }, trust: own.map((each) => each?.trust ?? (needed > 0 ? TRUST.unmarked : 0)) }
}
