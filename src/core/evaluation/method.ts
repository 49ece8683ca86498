import type { Evaluation } from './evaluate.ts'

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
