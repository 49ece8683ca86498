import { join } from 'node:path'
import { stripVTControlCharacters } from 'node:util'
import { expect, test } from 'vitest'
import type { Row } from '../../src/core/contracts/index.ts'
import { loadRows } from '../../src/core/datasets/catalog.ts'
import { inSplit } from '../../src/core/datasets/split.ts'
import { loadNetwork } from '../../src/core/models/network.ts'
import { type Span, type Survey, TokenExamples } from '../../src/core/tokens/examples.ts'
import { Encoder } from '../../src/core/training/examples.ts'
import { judgementsOf, scoreEpisodes } from '../../src/plugins/trainers/reward-model/scoring.ts'
import { widthOf } from '../../src/ui/drawing/lines.ts'
import { exampleLines } from '../../src/ui/drawing/tokens.ts'
import { temporaryFolder, tinyModel } from '../support/cli.ts'
import { chatOf } from '../support/terminal-workspace.ts'
import { tinyWorkbench } from '../support/workbench.ts'

const options = { maxLength: 200, template: true }
const lines = Array.from({ length: 24 }, (_, index) => {
  const long = ' and so on'.repeat(index % 3 === 0 ? 90 : 0)
  // Some of these differ only past the cut.
  const [chosen, rejected] = index % 2 ? ['Yes 🙂\x1b[2J', 'No'] : [`Well${long} yes`, `Well${long} no`]
  return JSON.stringify({ prompt: `Question ${index}${long}?`, chosen, rejected })
})
const data = join(temporaryFolder({ 'pairs.jsonl': lines.join('\n') }), 'pairs.jsonl')

async function open(trainer: string) {
  const workbench = await tinyWorkbench()
  const examples = await TokenExamples.ofRequest(workbench, { trainer, data, settings: options })
  const all = Array.from({ length: examples.total }, (_, index) => examples.example(index + 1))
  const rows = inSplit(await loadRows(workbench.workspace, data), 'train') as Extract<Row, { kind: 'preference' }>[]
  const encoder = new Encoder(await loadNetwork({ base: tinyModel() }), options, () => {})
  const shown = all.filter(({ leftOut }) => !leftOut).map(({ sequences }) => sequences.map(({ spans }) => spans))
  return { examples, all, rows, encoder, shown }
}

const idsOf = (spans: Span[], ...uses: Span['use'][]) =>
  spans.flatMap(({ use, ids }) => (uses.includes(use) ? ids : []))
const sequenceOf = (spans: Span[]) => ({
  tokens: idsOf(spans, 'context', 'loss'),
  start: idsOf(spans, 'context').length,
})

test('the tokens shown are those that SFT, DPO and a reward model train on', async () => {
  const sft = await open('sft')
  const completions = sft.encoder.completions(sft.rows.map(({ prompt, chosen }) => ({ prompt, completion: chosen })))
  expect(sft.shown.map((each) => each.map(sequenceOf))).toEqual(completions.map(({ sequences }) => sequences))

  const dpo = await open('dpo')
  expect(dpo.shown.map((each) => each.map(sequenceOf))).toEqual(
    dpo.encoder.pairs(dpo.rows).map(({ sequences }) => sequences),
  )

  const { shown, encoder, rows } = await open('reward-model')
  const scored = shown.map((each) =>
    each.map((spans) => [idsOf(spans, 'context', 'score').length, idsOf(spans, 'score')[0]]),
  )
  const judged = judgementsOf(encoder, rows).map(({ sequences }) =>
    sequences.map(({ tokens, start }) => [start, tokens[start - 1]]),
  )
  expect(scored).toEqual(judged)
})

test('what is cut or left out is found, and is told apart with no styles at all', async () => {
  const { examples, all } = await open('dpo')
  const survey: Survey = { cut: [], leftOut: [] }
  for (const { number } of all) examples.count(number, survey)
  const drawn = (number: number) => exampleLines(examples.example(number), 60).map(stripVTControlCharacters)

  const cut = drawn(survey.cut[0])
  expect(cut.join('\n')).toMatch(
    /chosen 200 tokens.*cut from the start\n✗ cut[\s\S]*\n {2}context[\s\S]*\n● loss[\s\S]*rejected/,
  )
  expect(cut.join('').replaceAll('│', '')).toContain('<0xF0><0x9F><0x99><0x82>\\u{1b}[2J')
  expect(Math.max(...cut.map(widthOf))).toBeLessThanOrEqual(60)
  expect(drawn(survey.leftOut[0]).join(' ')).toContain('two sides are the same tokens')
  expect(() => examples.example(99)).toThrow('They go from 1 to')
})

test('a reward model gives no verdict on a group in which every reply is empty', async () => {
  const { encoder } = await open('reward-model')
  const { journal, ...start } = chatOf('Hi', [''])
  const episode = { ...start, journal: [{ ...journal[1], finish: 'length' }], ending: { status: 'done' } }
  const score = scoreEpisodes(async (sequences) => sequences.map(() => 1), encoder)
  expect(await score([episode] as never, { role: 'assistant' } as never)).toEqual([null])
})
