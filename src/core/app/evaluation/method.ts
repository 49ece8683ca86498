/** What a report says of how the policies were played. */

import type { Settings } from '../../base/options.ts'
import type { Decoding, Episode } from '../../contracts/index.ts'
import { turnsOf } from '../../contracts/journal.ts'
import type { Evaluation, Result } from './evaluate.ts'

/** How an evaluation was done, in a few sentences. */
export function methodOf(evaluation: Evaluation): string {
  const { environment, data, split, cases, tasks, rewards, seed, reference, results, notes = [] } = evaluation
  const scored = rewards.length > 0 ? `, scored by ${rewards.join(' + ')}` : ''
  const { available = 0, trainedOn = 0 } = tasks ?? {}
  const count = available > cases.length ? `${cases.length} of ${available}` : cases.length
  return [
    `${count} tasks from ${split === 'all' ? 'all' : `the ${split} split`} of ${data ?? environment}${scored}, with seed ${seed}.`,
    ...notes,
    ...(trainedOn > 0 ? [`Left out ${trainedOn} more that a policy was trained on.`] : []),
    ...decodingOf(evaluation),
    ...(reference ? [`KL is from ${reference}, in nats an episode.`] : []),
    ...(tasks && results.some(({ failed }) => failed > 0) ? ['A failed episode gets the worst score.'] : []),
    'Intervals are 95%.',
  ].join(' ')
}

/** Only what every policy was held to. */
function decodingOf({ decoding: { temperature, topP, maxTokens }, results }: Evaluation): string[] {
  const parts: [keyof Decoding, string][] = [
    ['temperature', `temperature ${temperature}`],
    ['topP', `top-p ${topP}`],
    ['maxTokens', `at most ${maxTokens} tokens`],
  ]
  const used = parts.flatMap(([key, text]) => (results.some(({ ignored }) => ignored?.includes(key)) ? [] : text))
  if (used.length === 0 || !results.some(({ metrics }) => metrics.length ?? metrics.tokens)) return []
  return [`${used.join(', ').replace(/^./, (letter) => letter.toUpperCase())}.`]
}

type Conditions = Pick<Result, 'inherited' | 'cast' | 'ignored'>

const LONGEST_VALUE = 60

/** `settings` are those that it played with, of which the user gave `given`. */
export function conditionsOf(policy: string, episodes: Episode[], settings: Settings, given: Settings): Conditions {
  const turns = episodes.flatMap((episode) => turnsOf(episode))
  const inherited = Object.entries(settings).filter(([key]) => !(key in given))
  const cast = turns.filter(({ model }) => model !== policy).map(({ role, model }) => [role, model])
  const ignored = [...new Set(turns.flatMap((turn) => turn.ignored ?? []))]
  return {
    ...(inherited.length > 0 && { inherited: Object.fromEntries(inherited) }),
    ...(cast.length > 0 && { cast: Object.fromEntries(cast) }),
    ...(ignored.length > 0 && { ignored }),
  }
}

/** Those conditions and the causes of failures, a sentence each. */
export function notesOn({ inherited, cast, precision = 'fp32', backend, ignored = [], causes = [] }: Result): string[] {
  const settings = ignored.filter((name) => name !== 'reasoning')
  const brief = (text: string) => (text.length > LONGEST_VALUE ? `${text.slice(0, LONGEST_VALUE)}…` : text)
  const options = Object.entries(inherited ?? {}).map(([key, value]) => `${key}=${brief(String(value))}`)
  const roles = Object.entries(cast ?? {}).map(([role, model]) => `${model} as the ${role}`)
  return [
    ...(inherited ? [`Options from training: ${options.join(', ')}`] : []),
    ...(cast ? [`Played with ${roles.join(', ')}.`] : []),
    ...(precision === 'fp32' && !backend ? [] : [`Computed in ${precision}${backend ? `, on ${backend}` : ''}.`]),
    ...(settings.length > 0 ? [`The endpoint used its own ${settings.join(' and ')}.`] : []),
    ...(ignored.includes('reasoning') ? ['Reasoning was off, since the endpoint refuses it with tools.'] : []),
    ...causes.map(({ error, episodes }) => `${episodes} failed: ${error}`),
  ]
}
