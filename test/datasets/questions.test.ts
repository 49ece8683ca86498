import { readFileSync, rmSync } from 'node:fs'
import { expect, test } from 'vitest'
import { loadRows } from '../../src/core/data/catalog.ts'
import { exportDataset } from '../../src/core/data/export.ts'
import { importDataset } from '../../src/core/data/import.ts'
import { questionData } from '../../src/core/data/questions.ts'
import { readHtml } from '../../src/core/data/read/html.ts'
import { temporaryFolder } from '../support/cli.ts'
import { newWorkspace, readRows } from './read-rows.ts'
import { cragRow, evidenceIn, fileWith, HOTPOT, HOTPOT_ON_THE_HUB, jsonLines } from './support.ts'

const read = (...records: object[]) => readRows(fileWith(jsonLines(...records)))
const [TEA, MILK] = ['🍵🍵🍵 tea or tea, from China.', 'Milk came later.']
const qa = (question: string, ...answers: [string, number][]) => ({
  question,
  answers: answers.map(([text, answer_start]) => ({ text, answer_start })),
})
const ARTICLE = {
  title: 'Green_tea',
  paragraphs: [
    { context: TEA, qas: [qa('Which?', ['tea', 11], ['tea', 4], ['China', 21]), qa('Why?')] },
    { context: MILK, qas: [qa('When?', ['later', 10])] },
  ],
}

test('both layouts of HotpotQA give one question, whose evidence is its supporting sentences', () => {
  const { rows, problems } = read(HOTPOT, HOTPOT_ON_THE_HUB, { ...HOTPOT, supporting_facts: [['Tides', 902]] })
  expect(rows).toEqual([rows[0], rows[0]])
  expect(evidenceIn(rows[0])).toEqual(['Tides is a novel by Ada Berg.', 'She was born in Oslo.'])
  expect(problems).toEqual([{ line: 3, problem: 'a supporting fact is not in its "context"' }])
})

test('a SQuAD question has its whole article, in either layout, and an unanswerable one is counted', () => {
  const { rows, problems } = read({ version: 2, data: [ARTICLE] })
  expect(questionData(rows[0])).toMatchObject({
    documents: [TEA, MILK].map((text) => ({ title: 'Green tea', text })),
    evidence: [{ document: 0, start: TEA.lastIndexOf('tea') }],
    alternatives: ['China'],
  })
  expect(rows.map(evidenceIn)).toEqual([['tea'], ['later']])
  expect(problems).toMatchObject([{ problem: expect.stringContaining('unanswerable') }])

  const flat = ARTICLE.paragraphs.flatMap(({ context, qas }) =>
    qas.map(({ question, answers }) => ({
      title: ARTICLE.title,
      context,
      question,
      answers: { text: answers.map(({ text }) => text), answer_start: answers.map((each) => each.answer_start) },
    })),
  )
  expect(read(...flat).rows).toEqual(rows)
})

test('a document that many questions share is stored once, is one object, and can be imported again if lost', async () => {
  const workspace = newWorkspace()
  const file = fileWith(jsonLines(ARTICLE))
  expect(await importDataset(workspace, file, { name: 'tea' })).toMatchObject({ rows: 2, documents: 2 })
  const stored = ['tea.jsonl', 'tea.documents'].map((name) => workspace.path('datasets', name))
  expect(stored.map((path) => readFileSync(path, 'utf8').split(MILK).length - 1)).toEqual([0, 1])
  const out = workspace.path('tea.jsonl')
  await exportDataset(workspace, 'tea', { out })
  for (const data of ['tea', out]) {
    const [one, other] = (await loadRows(workspace, data)).map(questionData)
    expect(one?.documents).toBe(other?.documents)
  }

  rmSync(stored[1])
  const notes: string[] = []
  expect(await loadRows(workspace, 'tea', (note) => notes.push(note))).toEqual([])
  expect(notes).toEqual([expect.stringContaining('Left out 2 of tea')])
  await importDataset(workspace, file, { name: 'tea' })
  expect(await loadRows(workspace, 'tea')).toHaveLength(2)
})

test.each(['trl', 'openai', 'parquet'])('questions come back whole from a %s export', async (format) => {
  const workspace = newWorkspace()
  for (const record of [ARTICLE, HOTPOT, cragRow('Bare?', { answer: null })])
    await importDataset(workspace, fileWith(jsonLines(record)), { name: 'all' })
  const { out } = await exportDataset(workspace, 'all', { format, out: workspace.path('out') })
  expect(await loadRows(workspace, out)).toEqual(await loadRows(workspace, 'all'))
})

test('a CRAG question has its different pages as text, with the snippet for a page that is empty', () => {
  const page = { page_name: 'Q &amp; A', page_result: '<nav>Home</nav><p>Paris</p>' }
  const empty = { page_name: 'Gone', page_result: '', page_snippet: 'In <b>France</b>' }
  const more = { answer: 42, alt_ans: "['forty-two']", domain: 'open', search_results: [page, page, empty, {}] }
  expect(read(cragRow('Where?', more)).rows).toMatchObject([
    {
      reference: '42',
      data: {
        documents: [
          { title: 'Q & A', text: 'Paris' },
          { title: 'Gone', text: 'In France' },
        ],
        alternatives: ['forty-two'],
        domain: 'open',
      },
    },
  ])
})

test('a page keeps its paragraphs, lists and tables, and loses its scripts and furniture', () => {
  const html = `<head><title> Fish &amp; chips </title><style>p {}</style><script>if (a < b) "<p>no"</script></head>
    <body style="display: none"><header>Site</header><div role="navigation"><ul><li>Home</ul></div><form>
    <article><header><h1>Cod</h1></header><p>It is <b>wh</b>ite,\n   and&nbsp;mild.<span hidden>no</span><p>Two<br>lines
    <table><tr><th>Year<th>Catch<tr><td><p>1990</p><td>12</table><pre>a\n  b</pre></article></form>
    <svg><title>icon</title></svg><!-- note --><footer>Contact</footer><a href="cut`
  expect(readHtml(html)).toEqual({
    title: 'Fish & chips',
    text: 'Cod\n\nIt is white, and mild.\n\nTwo\nlines\n\nYear | Catch\n1990 | 12\n\na\n  b',
  })
})

const NOTES = {
  'guide/leave.md': '---\ntitle: Time off\n---\n# Leave\n\nStaff get **25 days** a [year](https://example.com).',
  'pay.html': '<title>Pay</title><nav>25 days</nav><p>Pay comes on the 28th, not the 128th.</p>',
  'office.txt': 'Dogs are welcome.',
  'plan.pdf': '%PDF',
}

test('I ask about my own folder, and say where some of the answers are', async () => {
  const table = [
    'Question,Answer,Source file,Evidence',
    'How much leave?,25 Days,leave.md,',
    'Can I bring a dog?,Yes,office; pay.html,',
    'When is pay?,the 28th,,"on the 28th, not"',
    'Who am I?,,,',
    'Where?,Here,plan.pdf,',
  ].join('\n')
  const workspace = newWorkspace()
  const report = await importDataset(workspace, fileWith(table), { name: 'mine', documents: temporaryFolder(NOTES) })
  expect(report).toMatchObject({ rows: 4, documents: 3, problems: [{ line: 6 }] })
  expect(report.notes[0]).toContain('"plan.pdf"')
  const rows = await loadRows(workspace, 'mine')
  expect(questionData(rows[0])?.documents).toMatchObject([
    { title: 'Time off', text: 'Leave\n\nStaff get 25 days a year.' },
    { title: 'office', text: 'Dogs are welcome.' },
    { title: 'Pay', text: 'Pay comes on the 28th, not the 128th.' },
  ])
  expect(rows.map(evidenceIn)).toEqual([
    ['25 days'],
    ['Dogs are welcome.', 'Pay comes on the 28th, not the 128th.'],
    ['on the 28th, not'],
    [],
  ])
  expect(await loadRows(workspace, temporaryFolder({ ...NOTES, 'questions.csv': table }))).toEqual(rows)
})

test('my questions can be a plain list, and a folder without any says what it needs', async () => {
  const folder = temporaryFolder({ ...NOTES, 'questions.txt': 'Dogs, cats?\n\nLeave?\n' })
  const rows = await loadRows(newWorkspace(), folder)
  expect(rows.map((row) => [row.prompt[0].content, questionData(row)?.documents.length])).toEqual([
    ['Dogs, cats?', 3],
    ['Leave?', 3],
  ])
  await expect(loadRows(newWorkspace(), temporaryFolder({ 'pay.html': NOTES['pay.html'] }))).rejects.toThrow(
    'has documents but no questions',
  )
})

test('a sample has so many of each domain, and depends on the seed but not on the order', async () => {
  const records = Array.from({ length: 41 }, (_, n) => cragRow(`Q${n}`, { domain: n === 40 ? 'rare' : `d${n % 2}` }))
  const sample = async (some: object[], seed: number) => {
    const workspace = newWorkspace()
    const report = await importDataset(workspace, fileWith(jsonLines(...some)), { name: 's', perDomain: 3, seed })
    expect(report).toMatchObject({ rows: 7, documents: 7, passedOver: 34 })
    return (await loadRows(workspace, 's')).map((row) => `${questionData(row)?.domain} ${row.prompt[0].content}`).sort()
  }
  const chosen = await sample(records, 1)
  expect(chosen.map((each) => each.split(' ')[0]).join()).toBe('d0,d0,d0,d1,d1,d1,rare')
  expect(await sample(records.toReversed(), 1)).toEqual(chosen)
  expect(await sample(records, 2)).not.toEqual(chosen)
})
