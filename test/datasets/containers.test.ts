import { randomBytes } from 'node:crypto'
import { copyFileSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { strToU8, unzipSync, zipSync } from 'fflate'
import { expect, test } from 'vitest'
import { packagePath } from '../../src/core/base/package.ts'
import { loadRows } from '../../src/core/data/catalog.ts'
import { importDataset } from '../../src/core/data/import.ts'
import { questionData } from '../../src/core/data/questions.ts'
import { readRoster } from '../../src/plugins/shared/conference/roster/roster.ts'
import { temporaryFolder } from '../support/cli.ts'
import { newWorkspace } from './read-rows.ts'
import { evidenceIn, fileWith, jsonLines, plainPair } from './support.ts'

const office = (name: string) => packagePath('test', 'fixtures', 'office', name)
const load = (path: string) => loadRows(newWorkspace(), path)
async function imported(path: string, options = {}) {
  const workspace = newWorkspace()
  const report = await importDataset(workspace, path, { name: 'set', ...options })
  return { ...report, rows: await loadRows(workspace, 'set') }
}

const [first, second] = [
  { prompt: 'Red?', chosen: 'Cherry', rejected: 'Lime' },
  { prompt: 'Bees?', chosen: 'Hive', rejected: 'Sea' },
]
const byColumn = (one: string, other: string) =>
  Object.fromEntries(Object.keys(first).map((name) => [name, { [one]: first[name], [other]: second[name] }]))

test.each([
  ['columns', byColumn('0', '7')],
  ['columns, with labels', byColumn('x', 'y')],
  ['index', { 0: first, 1: second }],
  ['index, with labels', { x: first, y: second }],
  ['split', { columns: Object.keys(first), index: [0, 1], data: [first, second].map(Object.values) }],
  [
    'table',
    { schema: { fields: [{ name: 'index' }] }, data: [first, second].map((row, index) => ({ index, ...row })) },
  ],
])("pandas' orient %s gives its rows", async (_, frame) => {
  for (const indent of [0, 2])
    expect(await load(fileWith(JSON.stringify(frame, null, indent)))).toMatchObject([
      plainPair('Red?', 'Cherry', 'Lime'),
      plainPair('Bees?', 'Hive', 'Sea'),
    ])
})

test('a workbook gives the values of its sheets of data, and names the cells that have none', async () => {
  const { rows, problems, notes } = await imported(office('quiz.xlsx'))
  expect(rows.map((row) => [row.prompt[0].content, row.reference])).toEqual([
    ['Day?', '2024-03-01'],
    ['When?', '2024-03-01 09:30'],
    ['Time?', '14:05'],
    ['Sum?', '0.3'],
    ['Two\nlines, "quoted"?', 'true'],
    ['Saved?', '42'],
    ['Held out?', '7'],
  ])
  expect(rows.filter(({ split }) => split === 'test')).toEqual([rows[6]])
  expect(problems).toMatchObject([
    { line: 10, problem: expect.stringContaining('a formula with no value') },
    { line: 11, problem: '"Answer" is #DIV/0!' },
  ])
  expect(notes.join()).toMatch(/Left out .*Notes.*Left out .*old/)
  expect(await load(office('faq.xlsx'))).toHaveLength(3)
  expect((await readRoster(office('roster.xlsx'))).guests.map(({ name }) => name)).toEqual(['Ada', 'Bo'])
})

test('a workbook that would fill the memory is refused', async () => {
  const parts = unzipSync(readFileSync(office('faq.xlsx')))
  const far = '<worksheet><sheetData><row r="999999"><c r="XFD999999"><v>1</v></c></row></sheetData></worksheet>'
  const sparse = Buffer.from(zipSync({ ...parts, 'xl/worksheets/sheet1.xml': strToU8(far) }))
  await expect(load(fileWith(sparse))).rejects.toThrow('spans over 20,000,000 cells')
  const large = Buffer.from(zipSync({ 'large.xml': randomBytes(2 ** 19), ...parts }))
  large.writeUInt32LE(2 ** 28, large.indexOf('PK\x01\x02') + 24)
  await expect(load(fileWith(large))).rejects.toThrow('unpacks to over 200 MB')
})

const textsIn = async (path: string) => (await load(path)).map((row) => row.completion[0].content)

test('prose is cut between paragraphs, and none of it is lost', async () => {
  const paragraphs = Array.from(
    { length: 900 },
    (_, n) => `Part ${n}, text, and more. ${'The tide came in. '.repeat(20)}End.`,
  )
  const texts = await textsIn(fileWith(paragraphs.join('\r\n\r\n'), 'book.txt'))
  expect(texts.join('\n\n')).toBe(paragraphs.join('\n\n'))
  expect(Math.max(...texts.map(({ length }) => length))).toBeLessThanOrEqual(2000)

  const chinese = await textsIn(fileWith('潮水来了。'.repeat(300), 'long.txt'))
  expect(chinese.map(({ length }) => length)).toEqual([665, 665, 170])
  const page = '# Title\n\n| Question | Answer |\n| - | - |\n| a | b |\n\nSome words.'
  const folder = temporaryFolder({ 'a.md': `---\ntitle: A\n---\n${page}`, 'b.txt': 'One line.', 'LICENSE.txt': 'MIT' })
  expect(await textsIn(folder)).toEqual([page, 'One line.'])
})

test('a text file that is a table or a list is not taken for prose', async () => {
  const prompts = async (text: string) => (await load(fileWith(text, 'a.txt'))).map((row) => row.prompt[0].content)
  expect(await prompts('prompt\nA fruit, red.\nA bee.')).toEqual(['A fruit, red.', 'A bee.'])
  expect(await prompts('Why?\n\nName a fruit.\n')).toEqual(['Why?', 'Name a fruit.'])
  expect(await prompts('My quiz\nquestion\tanswer\nWhy?\tSo.')).toEqual(['Why?'])
  await expect(prompts('A fruit.\nA bee.')).rejects.toThrow('could be a list or prose')
  await expect(prompts('left\tright\na\tb')).rejects.toThrow('has the columns "left", "right"')
})

test('PDF and Word files are documents, and one that cannot be read is named', async () => {
  const documents = temporaryFolder({ 'torn.pdf': '%PDF-1.4', 'torn.docx': 'PK' })
  for (const name of ['hours.pdf', 'leave.docx']) copyFileSync(office(name), join(documents, name))
  const { rows, notes } = await imported(fileWith('question,answer,source\nWhen?,five,hours.pdf'), { documents })
  expect(questionData(rows[0]).documents).toMatchObject([
    { title: 'hours', text: expect.stringContaining('five') },
    { title: 'leave', text: expect.stringMatching(/^Leave\n\nStaff get 25 days.\n\nYear \| Days\n2024 \| 25$/) },
  ])
  expect(evidenceIn(rows[0])).toEqual(['five'])
  expect(notes[0]).toContain('"torn.docx", "torn.pdf"')
})

test('a PDF whose Japanese cannot be read is named, and not kept without it', async () => {
  const font = '/Subtype/CIDFontType0/BaseFont/HeiseiMin-W3/FontDescriptor<</FontName/HeiseiMin-W3/Flags 6>>'
  const fonts = `/A<</Subtype/Type1/BaseFont/Helvetica>>/B<</Subtype/Type0/Encoding/UniJIS-UCS2-H/DescendantFonts[<<${font}>>]>>`
  const pdfOf = (text: string) =>
    `%PDF-1.4\n${[
      '<</Type/Catalog/Pages 2 0 R>>',
      '<</Type/Pages/Kids[3 0 R]/Count 1>>',
      `<</Type/Page/Parent 2 0 R/MediaBox[0 0 200 200]/Contents 4 0 R/Resources<</Font<<${fonts}>>>>>>`,
      `<</Length ${text.length}>>stream\n${text}\nendstream`,
    ]
      .map((object, at) => `${at + 1} 0 obj\n${object}\nendobj\n`)
      .join('')}trailer<</Root 1 0 R>>`
  const documents = temporaryFolder({
    'english.pdf': pdfOf('BT /A 9 Tf 9 9 Td (Open) Tj ET'),
    'mixed.pdf': pdfOf('BT /A 9 Tf 9 9 Td (Open) Tj /B 9 Tf <55B6696D> Tj ET'),
  })
  const { rows, notes } = await imported(fileWith('question\nWhen?'), { documents })
  expect(questionData(rows[0]).documents).toMatchObject([{ title: 'english', text: 'Open' }])
  expect(notes[0]).toContain('"mixed.pdf"')
})

test('a BEIR query with a score that is no number is skipped, and does not lose that evidence in silence', async () => {
  const folder = temporaryFolder({
    'corpus.jsonl': jsonLines({ _id: 'd1', text: 'Ferry' }, { _id: 'd2', text: 'Pool' }),
    'queries.jsonl': jsonLines({ _id: 'q1', text: 'Boat?' }, { _id: 'q2', text: 'Swim?' }),
    'qrels/test.tsv': 'query-id\tcorpus-id\tscore\nq1\td1\t1\nq1\td2\tn/a\nq2\td1\t１\nq2\td2\t0,5\n',
  })
  const { rows, problems } = await imported(folder)
  expect(rows.map(evidenceIn)).toEqual([['Ferry', 'Pool']])
  expect(problems).toMatchObject([{ line: 3, problem: expect.stringContaining('not a number') }])
})

test("a BEIR folder gives questions on one corpus, with its qrels' evidence and splits", async () => {
  const header = 'query-id\tcorpus-id\tscore\n'
  const folder = temporaryFolder({
    'corpus.jsonl': jsonLines(
      ...['Ferry', 'Pool', 'Bread', 'Books'].map((text, n) => ({ _id: `${n}`, title: '', text })),
    ),
    'queries.jsonl': jsonLines(
      ...['Boat?', 'Eat?', 'Swim?', 'Lost?', 'Unused?'].map((text, n) => ({ _id: `q${n}`, text })),
    ),
    'qrels/dev.tsv': `${header}q2\t1\t1\nq3\t9\t1\n`,
    'qrels/test.tsv': `${header}q0\t0\t2\nq0\t3\t0\nq0\t1\t1\n`,
    'qrels/train.jsonl': jsonLines({ 'query-id': 'q1', 'corpus-id': 2, score: 1 }),
  })
  const { rows, documents, format, problems } = await imported(folder)
  expect([format, documents, problems.length]).toEqual(['BEIR', 4, 1])
  expect(rows.map((row) => [row.prompt[0].content, row.split, evidenceIn(row)])).toEqual([
    ['Swim?', 'validation', ['Pool']],
    ['Boat?', 'test', ['Ferry', 'Pool']],
    ['Eat?', 'train', ['Bread']],
  ])
})
