/** Words about lineage that the command line and the screen share. */

import { type Lineage, type RunUsage, USES, type Usage, type Use } from '../../core/app/runs/logs/lineage.ts'
import { lastAsked } from '../../core/contracts/journal.ts'
import { dataText, FEEDBACK } from '../../core/data/names.ts'
import type { Answer, Fate, Rating, Vote } from '../../core/store/feedback.ts'
import { SCALES } from '../../core/store/feedback.ts'
import { counted, shortName } from './format.ts'
import { oneLine } from './lines.ts'

export const SHORT_ID = 8
export const NO_RUN =
  'No run has had it. A run on feedback takes what stands when it starts, except ties and outvoted votes.'

/** Each use as a list labels it, and as a count words it. */
const USE_WORDS: Record<Use, { label: string; counted: string }> = {
  learned: { label: 'learned', counted: 'learned from' },
  later: { label: 'later', counted: 'learned from only later' },
  'held-out': { label: 'held out', counted: 'held out' },
  given: { label: 'given', counted: 'given to a trainer that does not say which it uses' },
  unused: { label: 'not used', counted: 'not used' },
}
const VERDICTS = { a: 'vote A', b: 'vote B', tie: 'tie', 'both-bad': 'both bad' }
/** No row has room for more, and a prompt can be a whole document. */
const GIST_CHARACTERS = 200

export function checkpointText({ run, step, spec }: Lineage): string {
  if (!spec) return `${run}@${step} (since deleted)`
  const on = dataText(spec.data ?? spec.environment, shortName)
  const replay = spec.replay
    ? `, replaying ${counted(spec.replay.rows, 'row')} of ${spec.replay.runs.join(' and ')}`
    : ''
  return `${step > 0 ? `${run}@${step}` : `${run} (no checkpoint yet)`}: ${spec.trainer}${on ? ` on ${on}` : ''}${replay}`
}

/** The pretrained model at the bottom, which a run knows even if those between are gone. */
export function baseText({ spec, startedFrom }: Lineage): string | undefined {
  if (!spec?.model) return undefined
  const { name, base, revision, adapterPath } = spec.model
  const adapter = adapterPath && !startedFrom ? `, with the adapter ${name}` : ''
  return `base ${base}${revision ? ` at ${revision.slice(0, SHORT_ID)}` : ''}${adapter}`
}

export function tallyText({ ratings, unrecorded, spec }: Lineage): string {
  if (!spec) return 'Its options and ratings went with it.'
  if (ratings.length === 0)
    return unrecorded ? `It trained on ${FEEDBACK}, and has no record of which.` : 'It had no ratings of its own.'
  const counts = USES.flatMap((use) => {
    const { length } = ratings.filter((usage) => usage.use === use)
    return length > 0 ? `${length} ${USE_WORDS[use].counted}` : []
  })
  const stale = ratings.filter(({ use, state }) => use === 'learned' && state !== 'stands').length
  const warning =
    stale > 0 ? ` Of those it learned from, ${stale} ${stale === 1 ? 'has' : 'have'} since been undone or changed.` : ''
  return `Ratings and votes: ${counts.join(', ')}.${warning}`
}

export function useLabel({ use }: Pick<Usage, 'use'>): string {
  return USE_WORDS[use].label
}

export function useText({ use, step, through }: Omit<Usage, 'id' | 'state'>): string {
  const how = through ? `, through the reward model ${through} as it ran` : ''
  return {
    learned: `learned from it at step ${step}${how}`,
    later: `learned from it at step ${step}${how}, which is after this checkpoint`,
    'held-out': `held it out to measure itself on${how}`,
    given: 'was given it; its trainer does not say which it uses',
    unused: 'was given it, and did not use it',
  }[use]
}

export function runUsageText({ via, ...usage }: RunUsage): string {
  const way = via.map(({ link, run, step }) => `${link === 'scored by' ? 'was ' : ''}${link} ${run}@${step}, which `)
  return way.join('') + useText(usage)
}

export function judgementText(judgement: Rating | Vote): string {
  if (judgement.kind === 'vote') return VERDICTS[judgement.verdict]
  return judgement.scale === 'thumbs'
    ? judgement.value === 1
      ? 'good'
      : 'bad'
    : `${judgement.value} of ${SCALES[judgement.scale].best}`
}

/** What became of a rating or a vote. It is empty for one that stands. */
export function fateText(fate: Fate | undefined): string {
  if (!fate) return 'gone from the feedback'
  return fate.now ? `changed to ${judgementText(fate.now)}` : fate.state === 'undone' ? 'undone' : ''
}

export function answersOf(judgement: Rating | Vote): Answer[] {
  return judgement.kind === 'vote' ? judgement.shown : [judgement.answer]
}

/** The question, and the reply that was rated or that won. */
export function gistOf(judgement: Rating | Vote): string {
  const answer = answersOf(judgement)[Number(judgement.kind === 'vote' && judgement.verdict === 'b')]
  return [lastAsked(judgement.prompt), answer.text].map((text) => oneLine(text.slice(0, GIST_CHARACTERS))).join(' → ')
}
