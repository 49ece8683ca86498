import { copyFileSync, readdirSync, rmSync, symlinkSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { selectChunks } from '../../src/core/app/playing/select.ts'
import { readDocuments, readFolder } from '../../src/core/data/read/folder.ts'
import { chunksOf } from '../../src/plugins/environments/chunks/chunking.ts'
import { reins, temporaryFolder } from '../support/cli.ts'
import { said, scriptedWorkbench } from '../support/terminal-app.tsx'
import { settingsOf } from './support.ts'

const filler = (word, count = 12) => `The ${word} is described at some length here. `.repeat(count).trim()
const chunksIn = async (files, size = 500) => chunksOf((await readFolder(temporaryFolder(files))).documents, size)
const CODE = Array.from({ length: 30 }, (_, at) => `step_${at}(pump)${at % 5 === 4 ? '\n' : ''}`).join('\n')
const GUIDE = `---
title: Pumps
---
# Pumps

Intro.

## Setting up

### Priming

${filler('primer')}

\`\`\`python
${CODE}
\`\`\`

## Sizes

| Model | Flow |
| ----- | ---- |
${Array.from({ length: 60 }, (_, at) => `| P${at} | ${at * 10} litres |`).join('\n')}
`

test.each([
  ['as written', GUIDE],
  ['from Windows', `\ufeff${GUIDE.replaceAll('\n', '\r\n')}`],
])(
  'Markdown %s is cut at its headings, with code whole, a header on each part of a table, and the right lines',
  async (_, text) => {
    const chunks = await chunksIn({ 'docs/guide.md': text })
    const lines = GUIDE.split('\n')
    expect([...new Set(chunks.map(({ title }) => title))]).toEqual([
      'Pumps',
      'Pumps › Setting up › Priming',
      'Pumps › Sizes',
    ])
    expect(chunks.filter(({ text }) => text.includes('step_')).map(({ text }) => text.includes(CODE.trim()))).toEqual([
      true,
    ])
    const rows = chunks.filter(({ text }) => text.includes('litres'))
    expect(rows.length).toBeGreaterThan(1)
    for (const { text } of rows) expect(text).toContain('Model | Flow')
    expect(lines[rows[1].line - 1]).toBe(`| ${rows[1].text.split('\n')[1]} |`)
    expect(chunks.slice(0, 2)).toMatchObject([{ file: 'docs/guide.md', line: 4 }, { line: 8 }])
  },
)

test('HTML, text and reStructuredText give the line in the file', async () => {
  const chunks = await chunksIn({
    'a.html': `<html><title>Site</title>\n<nav>Home\nAway</nav>\n<pre>\n\n\n\nx\n\n\n\ny</pre>\n<h2>Leave &amp; pay</h2>\n<p>${filler('pay')}</p>\n\n<p>\n${filler('leave')}</p>`,
    'b.txt': `\n\n${filler('one')}\n\n${filler('two')}`,
    'c.rst': 'Tool\n====\n\nAbout.\n\nUse\n---\n\nRun it.',
  })
  expect(chunks.map(({ file, line, title }) => `${file}:${line} ${title}`)).toEqual([
    'a.html:8 Site',
    'a.html:13 Site › Leave & pay',
    'a.html:17 Site › Leave & pay',
    'b.txt:3 b',
    'b.txt:5 b',
    'c.rst:1 Tool',
    'c.rst:6 Tool › Use',
  ])
})

test('source code is cut between its functions, and keeps its secrets, builds and environments to itself', async () => {
  const body = (name) => `def ${name}():\n${`    total = add_up(total, "${name}")\n\n`.repeat(9)}    return total\n`
  const source = `PASSWORD = "hunter2hunter2"\n\n${['a', 'b', 'c', 'd', 'e', 'f'].map(body).join('\n')}`
  const folder = temporaryFolder({
    'src/sums.py': source,
    '.gitignore': 'build/\n',
    'build/sums.py': 'built = 1',
    'venv/pyvenv.cfg': '',
    'venv/lib/notes.md': 'Theirs.',
    'secrets.yaml': 'key: abc',
    'app.min.js': 'a=1;'.repeat(900),
  })
  const { documents, leftOut } = await readFolder(folder)
  const chunks = chunksOf(documents, 500)
  expect(leftOut).toEqual(['app.min.js', 'secrets.yaml'])
  expect(chunks.map(({ text }) => text.split('\n')[0])).toEqual([
    'PASSWORD = "[secret]"',
    ...[...'bcdef'].map((name) => `def ${name}():`),
  ])
  for (const { line, text } of chunks.slice(1)) expect(source.split('\n')[line - 1]).toBe(text.split('\n')[0])
})

test('a PDF gives its page, a Word file its text, and an unreadable file is named while the rest are kept', async () => {
  const folder = temporaryFolder({ 'broken.pdf': '%PDF-1.4 cut off', 'binary.txt': '\0\0\0\x01\0\0\0\0' })
  for (const name of ['hours.pdf', 'leave.docx']) copyFileSync(join('test/fixtures/office', name), join(folder, name))
  const { documents, leftOut } = await readFolder(folder)
  expect(leftOut).toEqual(['binary.txt', 'broken.pdf'])
  const places = chunksOf(documents, 500).map(({ file, line, page }) => ({ file, line, page }))
  expect([places[0], places.at(-1)]).toEqual([{ file: 'hours.pdf', page: 1 }, { file: 'leave.docx' }])
})

test('the index follows changed files, and only what changed is read again', async () => {
  const folder = temporaryFolder({ 'a.md': 'The boiler is in the cellar.', 'b.md': 'Tea is at four.' })
  const workbench = await scriptedWorkbench(() => said(''))
  const best = async () => {
    const request = { policy: 'hybrid', question: 'Where is the boiler?', documents: folder, settings: settingsOf({}) }
    return (await selectChunks(workbench, request)).chunks[0]
  }
  const { documents } = await readFolder(folder)
  expect((await readFolder(folder)).documents).toBe(documents)
  expect(await best()).toMatchObject({ file: 'a.md', text: expect.stringContaining('cellar') })
  writeFileSync(join(folder, 'a.md'), 'The boiler is in the garden.')
  expect(await best()).toMatchObject({ text: expect.stringContaining('garden') })
  expect((await readFolder(folder)).documents[1]).toBe(documents[1])
  rmSync(join(folder, 'a.md'))
  writeFileSync(join(folder, 'c.txt'), '\nThe boiler has gone.')
  expect(await best()).toMatchObject({ file: 'c.txt', line: 2 })
})

test('select prints file, line and text, names what it could not read, and stores nothing', async () => {
  const cwd = temporaryFolder({ 'docs/guide.md': GUIDE, 'docs/scan.pdf': 'no' })
  const run = (policy, ...more) =>
    reins(['select', policy, '--question', 'What is the primer?', '--set', 'chunks.embedder=none', '--json', ...more], {
      cwd,
    })
  const { stdout, stderr } = await run('bm25', '--documents', 'docs', '--set', 'chunks.k=1')
  expect(JSON.parse(stdout)).toMatchObject([{ file: 'guide.md', line: 8, text: expect.stringContaining('primer') }])
  expect(stderr).toContain('scan.pdf')
  expect(readdirSync(cwd)).toEqual(['docs'])
  expect((await run('bm25', '--documents', 'dosc')).stderr).toMatch(/dosc/)
})

test('a name in another encoding and a linked folder are named, and a README beside a manifest is read without its key', async () => {
  const folder = temporaryFolder({ README: `Use ghp_${'a1'.repeat(18)}.`, 'package.json': '{}' })
  writeFileSync(Buffer.concat([Buffer.from(`${folder}/caf`), Buffer.of(0xe9), Buffer.from('.png')]), 'x')
  symlinkSync(temporaryFolder({ 'far.md': 'Far.' }), join(folder, 'linked'))
  expect(await readDocuments(folder, () => {})).toMatchObject({ documents: [{ text: 'Use [secret].' }] })
  writeFileSync(Buffer.concat([Buffer.from(`${folder}/caf`), Buffer.of(0xe9), Buffer.from('.md')]), 'x')
  expect((await readDocuments(folder, () => {})).leftOut).toEqual([
    'caf\ufffd.md',
    'caf\ufffd.png',
    'linked',
    'package.json',
  ])
})
