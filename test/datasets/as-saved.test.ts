import { expect, test } from 'vitest'
import { readPredictions } from '../../src/core/app/evaluation/predictions.ts'
import type { Fields } from '../../src/core/data/read/fields.ts'
import { Source, type SourceOptions } from '../../src/core/data/source.ts'
import { readRoster } from '../../src/plugins/shared/conference/roster/roster.ts'
import { temporaryFolder } from '../support/cli.ts'
import { FORMATS } from './read-rows.ts'
import { WAYS } from './saved-ways.ts'
import { assistant, fileWith, HOTPOT_ON_THE_HUB, jsonLines, user } from './support.ts'

const TEXT = 'It’s €2;\n\nsay "café", or \'tea\'\t\\n'
const TOOLS = [{ type: 'function', function: { name: 'add', description: TEXT, parameters: { type: 'object' } } }]
const TESTS = ['assert twice(2) == 4', 'assert twice("é") == \'éé\'']
const CODE = 'def twice(x):\n    return x * 2'
const documents = temporaryFolder({ 'prices.txt': TEXT })

const imported = (options?: SourceOptions) => async (file: string) => {
  const source = new Source([file], FORMATS, options)
  const rows = []
  for await (const row of source.rows()) rows.push(row)
  expect(source.notes).toEqual([])
  return rows
}

async function scored(file: string) {
  const { rows, problems } = await readPredictions(file)
  expect(problems).toEqual([])
  return rows.map(({ line, ...row }) => row)
}

test.each<[string, Fields, ((file: string) => Promise<unknown[]>)?]>([
  ['preferences', { prompt: TEXT, chosen: '4', rejected: ' Five' }],
  ['ratings', { prompt: TEXT, completion: 'Yes', label: 0.25, agent_role: 'coder' }],
  ['conversations', { messages: [user(TEXT), assistant('Yes')], tools: TOOLS }],
  ['thumbs', { prompt: TEXT, response: 'Yes', feedback: true, model: 'coder' }],
  ['A/B logs', { user_message: TEXT, small_model: 'No', big_model: 'Yes', selected: 'big_model', model: 'coder' }],
  ['scored code', { prompt: TEXT, code: CODE, score: 7.5 }, imported({ scale: { worst: 0, best: 10 } })],
  ['teacher sets', { problem: TEXT, solution_code: CODE, test_case: TESTS }],
  ['coding tasks', { prompt: TEXT, language: 'python', entry_point: 'twice', tests: TESTS }],
  ['MBPP', { text: TEXT, code: CODE, test_list: TESTS, test_imports: ['import math'] }],
  ['HotpotQA', HOTPOT_ON_THE_HUB],
  ['questions', { question: 'How much?', answer: ['€2', 'two'], documents: [{ title: 'Prices', text: TEXT }] }],
  [
    'questions about a folder',
    { question: 'How much?', answer: '€2', source: ['prices.txt'] },
    imported({ documents }),
  ],
  ['predictions', { prediction: TEXT, references: ['€2', TEXT], retrieved_contexts: [TEXT] }, scored],
  [
    'rosters',
    { full_name: 'Zoë O’Neil', role: 'sales', energy: 0.25, interests: ['café', 'AI'] },
    async (file) => (await readRoster(file)).guests,
  ],
])('%s read the same, however they were saved', async (_, record, read = imported()) => {
  const records = [record, { ...record, ...('full_name' in record && { full_name: 'Berg, Ada' }) }]
  const clean = await read(fileWith(jsonLines(...records)))
  expect(clean.length).toBeGreaterThanOrEqual(2)
  for (const [way, save] of WAYS) expect(await read(fileWith(await save(records))).catch(String), way).toEqual(clean)
})
