import { Random } from '../src/core/base/random.ts'
import { mean } from '../src/core/base/statistics.ts'
import type { Precision } from '../src/core/contracts/models.ts'
import { logProbsOf, sequenceOf } from '../src/core/models/forward/replies.ts'
import { inProcess } from '../src/core/models/language-model.ts'
import { localPolicy } from '../src/core/models/local-policy.ts'
import { loadNetwork } from '../src/core/models/weights/network.ts'
import { cosine, divergence, readingOf, startedAdapter } from './precision/compare.ts'
import { publicFile } from './teaching/project.ts'

const [base, precision = 'int8'] = process.argv.slice(2)
const rows = String(publicFile('gsm8k/test.jsonl'))
  .split('\n', 4)
  .map((line) => JSON.parse(line))

const compact = await loadNetwork({ base, precision: precision as Precision })
const asked = ({ question }: { question: string }) => [{ role: 'user' as const, content: question }]
const sequences = rows.map((row) => {
  const prompt = compact.tokenizer.prompt(asked(row))
  return { tokens: [...prompt, ...compact.tokenizer.encode(row.answer)], start: prompt.length }
})
const adapter = startedAdapter(compact, new Random(0))
const own = await readingOf(compact, adapter, sequences)
const exact = await readingOf(await loadNetwork({ base, precision: 'fp32' }), adapter, sequences)
console.log(
  `KL from fp32: ${divergence(exact.probs, own.probs).toFixed(4)} nats a token, over ${own.probs.shape[0]} tokens.`,
)
console.log(`Cosine of the gradient: ${cosine(exact.gradients, own.gradients).toFixed(4)}.`)

const policy = localPolicy(base, inProcess({ network: compact, adapter }))
const decoding = { temperature: 1, topP: 1, maxTokens: 64 }
const replies = await Promise.all(rows.map((row, seed) => policy.reply?.({ messages: asked(row), decoding, seed })))
const sampled = replies.flatMap((reply) => reply?.sampled ?? [])
const again = await logProbsOf(
  compact,
  sampled.flatMap((each) => sequenceOf(each) ?? []),
  adapter,
)
const gaps = sampled.flatMap(({ logProbs }, reply) => logProbs.map((logProb, at) => again[reply][at] - logProb))
console.log(
  `The trainer's log-probability of a sampled token is off by ${mean(gaps.map(Math.abs)).toExponential(1)} on average.`,
)
