import type { Evaluation } from './evaluation/evaluate.ts'
import type { Interval } from './statistics.ts'

/** A number to about three digits. */
export function figure(value: number): string {
  if (!Number.isFinite(value)) return '?'
  if (value !== 0 && Math.abs(value) < 0.001) return value.toExponential(1)
  return Math.abs(value) >= 100
    ? value.toFixed(0)
    : value.toFixed(Math.abs(value) >= 10 ? 1 : Math.abs(value) >= 1 ? 2 : 3)
}

export function interval({ mean, low, high }: Interval, signed = false): string {
  return `${signed && mean > 0 ? '+' : ''}${figure(mean)} [${figure(low)}, ${figure(high)}]`
}

export function percent(share: number): string {
  return Number.isFinite(share) ? `${Math.round(share * 100)}%` : '?'
}

/** How an evaluation was done, in a few sentences. */
export function methodOf({
  environment,
  data,
  split,
  cases,
  rewards,
  decoding,
  seed,
  reference,
  results,
}: Evaluation): string {
  const { temperature, topP, maxTokens } = decoding
  return [
    `${cases.length} tasks from ${split === 'all' ? 'all' : `the ${split} split`} of ${data ?? environment}, scored by ${rewards.join(' + ')}, with seed ${seed}.`,
    ...(results.some(({ metrics }) => metrics.length ?? metrics.tokens)
      ? [`Temperature ${temperature}, top-p ${topP}, at most ${maxTokens} tokens.`]
      : []),
    ...(reference ? [`KL is from ${reference}, in nats an episode.`] : []),
    'Intervals are 95%.',
  ].join(' ')
}
