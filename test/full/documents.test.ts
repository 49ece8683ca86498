import { execFile } from 'node:child_process'
import { cpSync, existsSync, mkdirSync, readdirSync, symlinkSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { promisify } from 'node:util'
import { expect, onTestFinished, test } from 'vitest'
import { packagePath } from '../../src/core/base/package.ts'
import { questionData } from '../../src/core/data/questions.ts'
import { loadClassifier } from '../../src/core/models/classifier.ts'
import { starterRows } from '../../src/plugins/environments/chunks/questions.ts'
import { mockEndpoint, say, status } from '../endpoints/mock-endpoint.ts'
import { reins, temporaryFolder } from '../support/cli.ts'
import { KEYS, ReinsTerminal } from '../support/terminal.ts'

const { enter, down, escape: esc } = KEYS
const run = promisify(execFile)
const RERANKER = 'cross-encoder/ms-marco-MiniLM-L6-v2'
const FILES = {
  'docs/boiler.md':
    '# Boiler\n\nThe boiler stands in the cellar.\n\n## Heat\n\nTurn the dial of the boiler for more warmth.',
  'docs/tea.md': '# Tea\n\nTea is served at four.',
  'docs/scan.pdf': '%PDF-1.4 cut off',
}

async function projectWith(files, chunks = {}) {
  const { baseURL } = await mockEndpoint([say('In the cellar.')])
  const config = { defaultModel: 'mine', models: { mine: { baseURL, model: 'mine' } }, options: { chunks } }
  return temporaryFolder({ ...files, 'plugins.config.json': JSON.stringify(config) })
}

test("the cross-encoder's scores are those of transformers", async () => {
  const pairs = [
    ['Where is the boiler?', 'The boiler stands in the cellar.'],
    ['Where is the boiler?', 'Tea is served at four.'],
    ['Qui est là?', 'A long text about the boiler. '.repeat(200)],
  ]
  const script = `import json, sys, transformers as t
model, encode = t.AutoModelForSequenceClassification.from_pretrained(sys.argv[1]), t.AutoTokenizer.from_pretrained(sys.argv[1])
print([model(**encode(*pair, truncation=True, return_tensors="pt")).logits.item() for pair in json.loads(sys.argv[2])])`
  const python = join(process.env.REINS_PEERS ?? packagePath('.peers'), 'bin', 'python')
  const { stdout } = await run(python, ['-c', script, RERANKER, JSON.stringify(pairs)])
  const { relevance } = await loadClassifier({ name: RERANKER, base: RERANKER })
  const own = await Promise.all(pairs.map((pair) => relevance(...pair)))
  expect(own).toEqual(JSON.parse(stdout).map((logit) => expect.closeTo(logit, 2)))
})

test('by key, a bare folder leads to marks, a trained selector and an export, which a RAG program uses', async () => {
  const cwd = await projectWith(FILES, { candidates: 2 })
  const terminal = new ReinsTerminal({ cwd, columns: 80, rows: 24, patience: 90_000 })
  onTestFinished(async () => void (await terminal.kill('SIGTERM')))
  const see = terminal.see.bind(terminal)
  const pause = terminal.pause.bind(terminal)

  await see('start a session')
  await pause('New session', 'n')
  await see('│ chunks', `${down}chunks`)
  await pause('documents', enter)
  await pause(/› documents +docs/, `${down}docs`)
  await see(/Ask about 2 documents[\s\S]*scan\.pdf/, enter)
  await see('the boiler', 'Where is the boiler?')
  await see(/boiler.md:1[\s\S]*In the cellar[\s\S]*Rate it/, enter)
  await pause('F find', esc)
  await pause(/▌ taken boiler.md/, 'k')
  await pause('✓ good', '+')
  await pause('/find', 'F')
  await see('four', 'four')
  await see(/▌ skipped tea.md:1/, enter)
  await pause('F find', esc)
  await pause('✗ bad', '-')
  await pause(/trainer +selector/, 't')
  await pause(/selector +done/, enter)
  await pause('Export selector', 'E')
  await see('Wrote selector', enter)
  expect(readdirSync(join(cwd, 'selector'))).toEqual(['README.md', 'policy.json', 'policy.safetensors'])

  const { baseURL, received } = await mockEndpoint([
    status(200, { choices: [{ message: { content: 'At four [1].' } }] }),
  ])
  const elsewhere = temporaryFolder({ 'package.json': '{"type": "module"}' })
  mkdirSync(join(elsewhere, 'node_modules'))
  symlinkSync(packagePath(), join(elsewhere, 'node_modules', 'reins'))
  symlinkSync(packagePath('node_modules', 'openai'), join(elsewhere, 'node_modules', 'openai'))
  cpSync(packagePath('examples', 'rag.mjs'), join(elsewhere, 'rag.js'))
  const env = { ...process.env, OPENAI_BASE_URL: baseURL, OPENAI_API_KEY: 'none' }
  const node = (...args) => run(process.execPath, args, { cwd: elsewhere, env, timeout: 90_000 })
  const { stdout } = await node('rag.js', join(cwd, 'selector'), join(cwd, 'docs'), 'When is tea?')
  expect(stdout).toContain('At four [1].\n[1] tea.md:1')
  expect(JSON.stringify(received[0].body)).toContain('Tea is served at four.')

  const own = `import { select } from 'reins/select'
console.log(JSON.stringify(await select('When do we eat?', ['Cats purr.', { text: 'Lunch is at noon.' }])))`
  writeFileSync(join(elsewhere, 'own.js'), own)
  expect(JSON.parse((await node('own.js')).stdout)).toMatchObject([{ index: 1, text: 'Lunch is at noon.' }])
  expect(existsSync(join(elsewhere, '.reins'))).toBe(false)
})

test("the recipe takes a file in CRAG's layout through sampling, five trainers, answering and scoring", async () => {
  const lines = starterRows().map((row, at) => {
    const { documents, evidence } = questionData(row)
    const pages = [...evidence.map(({ document }) => documents[document]), documents[at % 50], documents[(at + 9) % 50]]
    const search_results = pages.map(({ title, text }) => ({
      page_name: title,
      page_snippet: '',
      page_result: `<nav>Home</nav><p>${text}</p>`,
    }))
    return JSON.stringify({ query: row.prompt[0].content, answer: row.reference, domain: `d${at % 2}`, search_results })
  })
  const cwd = await projectWith({ 'crag.jsonl': lines.join('\n') }, { embedder: 'none' })
  const settings = ['file=crag.jsonl', 'perDomain=40', 'steps=512'].map((each) => `--set=${each}`)
  const { code, stdout, stderr } = await reins(['recipes', 'run', 'crag', ...settings], { cwd })
  expect(code, stderr).toBe(0)
  expect(stderr).toContain('crag-questions has 80 rows')
  expect(stdout).toMatch(/exact-match[\s\S]*crag-sac +\d/)
})
