/** What has to be just as in Reins' own trainers and models, for a job on TRL to be the same job. */
import { readFileSync } from 'node:fs'
import type {
  CompletionRow,
  Job,
  Message,
  ModelSource,
  PreferenceRow,
  Row,
  Split,
  ToolSpec,
} from '../../../core/contracts/index.ts'
import { FEEDBACK } from '../../../core/datasets/catalog.ts'
import { mean } from '../../../core/evaluation/statistics.ts'
import { openRepository } from '../../../core/models/hub/repository.ts'
import { readJsonObject } from '../../../core/models/network.ts'
import { splitReasoning } from '../../../core/models/reasoning.ts'
import { Tokenizer } from '../../../core/models/tokenizer.ts'
import { extractToolCalls } from '../../../core/models/tool-calls.ts'
import type { PairingOptions } from '../../../core/training/options.ts'
import { preferencesIn } from '../../../core/training/pairing.ts'

export const MOST_VALIDATED = 200

export async function tokenizerOf({ base, revision }: ModelSource): Promise<Tokenizer> {
  const repository = await openRepository(base, { revision })
  const json = async (name: string) => {
    const file = await repository.optionalFile(name)
    return file ? readJsonObject(file) : {}
  }
  const template = await repository.optionalFile('chat_template.jinja')
  const config = {
    ...(await json('tokenizer_config.json')),
    ...(template && { chat_template: readFileSync(template, 'utf8') }),
  }
  const stops = [await json('config.json'), await json('generation_config.json')].flatMap((each) => each.eos_token_id)
  const definition = readJsonObject(await repository.file('tokenizer.json'))
  return new Tokenizer(
    definition,
    config,
    stops.filter((id) => typeof id === 'number'),
  )
}

export function messageFrom(tokenizer: Tokenizer, tokens: number[], tools?: ToolSpec[]): Message {
  const [{ stopText }, text] = [tokenizer, tokenizer.decode(tokens)]
  const said = splitReasoning(stopText ? text.split(stopText)[0].trim() : text, true)
  const [content, reasoning] = [said.content.replace(/\uFFFD+$/, ''), said.reasoning.trim()]
  return { role: 'assistant', content, ...(reasoning && { reasoning }), ...(tools && extractToolCalls(content)) }
}

export async function repliesOf(
  job: Job<{ minScore: number }>,
  split: Split,
): Promise<Pick<CompletionRow, 'prompt' | 'completion' | 'sources'>[]> {
  return (await job.rows(split)).flatMap((row) => {
    const { prompt } = row
    if (row.kind === 'preference') return { prompt, completion: row.chosen, sources: row.sources }
    if (row.kind !== 'prompt') return row.kind === 'completion' || row.score >= job.options.minScore ? row : []
    return row.reference ? { prompt, completion: [{ role: 'assistant' as const, content: row.reference }] } : []
  })
}

export async function preferencesOf(job: Job<PairingOptions>): Promise<PreferenceRow[]> {
  return preferencesIn(await job.rows(job.data === FEEDBACK ? 'all' : 'train'), job.options)
}

export async function judgedRowsOf(job: Job<{ from: string }>, split: Split): Promise<Row[]> {
  const all = await job.rows('all')
  const [pairs, ratings] = ['preference', 'rating'].map((kind) => all.filter((row) => row.kind === kind).length)
  const fromPairs = job.options.from === 'auto' ? pairs >= ratings : job.options.from === 'pairs'
  return (await job.rows(split)).filter(({ kind }) => kind === (fromPairs ? 'preference' : 'rating'))
}

export function heldOutMetrics(
  logits: number[],
  judged: { target: number }[],
): { eval_loss: number; eval_accuracy: number } {
  const over = (measure: (logit: number, target: number) => number) =>
    mean(judged.map(({ target }, index) => measure(logits[index], target)))
  return {
    eval_loss: over((logit, target) => Math.max(logit, 0) + Math.log1p(Math.exp(-Math.abs(logit))) - target * logit),
    eval_accuracy: over((logit, target) => (1 + Math.sign(logit * (target - 0.5))) / 2),
  }
}
