import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, onTestFinished, test } from 'vitest'
import { Workspace } from '../../src/core/store/workspace.ts'
import { projectOf } from '../code/projects.ts'
import { delta, mockEndpoint, say, stream } from '../endpoints/mock-endpoint.ts'
import { temporaryFolder } from '../support/cli.ts'
import { KEYS, ReinsTerminal } from '../support/terminal.ts'

const { enter, down, escape: esc } = KEYS
const edit = (old, text) => {
  const call = { name: 'edit', arguments: JSON.stringify({ path: 'shop/price.py', old, new: text }) }
  return stream(delta({ tool_calls: [{ index: 0, id: 'a', function: call }] }), delta({}, 'tool_calls'))
}

test.each([
  [80, 24],
  [160, 50],
])('at %ix%i, a repository is fixed, followed up and rated, and the diff is applied', async (columns, rows) => {
  const { repo, source, fixed } = projectOf('unittest', { '.env': 'KEY=hidden-value' })
  const plan = say('1. Multiply.')
  const answers = [
    plan,
    edit('n + RATE', 'n - RATE'),
    say('Changed it.'),
    edit('n - RATE', 'n * RATE'),
    say('Mended it.'),
  ]
  const { baseURL, received } = await mockEndpoint([
    ...answers,
    plan,
    edit('def price', '# In euros\ndef price'),
    say('Added it.'),
  ])
  const cwd = temporaryFolder({
    'plugins.config.json': JSON.stringify({ models: { mine: { baseURL, model: 'mine' } } }),
  })
  const terminal = new ReinsTerminal({ cwd, columns, rows, env: { HF_HUB_OFFLINE: '1' }, patience: 30_000 })
  onTestFinished(async () => void (await terminal.kill('SIGTERM')))
  const see = terminal.see.bind(terminal)
  const pause = terminal.pause.bind(terminal)
  const onDisk = () => readFileSync(join(repo, source), 'utf8')
  const before = onDisk()

  await see('start a session')
  await pause('New session', 'n')
  await see(/model +mine/, 'mine')
  await see('│ coding', `${down}coding`)
  await pause(/agents +mine/, enter)
  await pause('› repository', `${down}${repo}`)
  await see(/Blackboard[\s\S]*next +you/, enter)
  await see('price.py', 'Fix price in price.py')
  await see(/\+ {4}return n \* RATE/, enter)
  await see(/tests +✓ 2 of 2 passed[\s\S]*changed +shop\/price.py \+1 -1/)
  const sent = JSON.stringify(received)
  expect([sent.includes('return n + RATE'), sent.includes('3 != 10'), sent.includes('.env')]).toEqual([
    true,
    true,
    false,
  ])

  await see('euros', 'Add a comment on euros')
  await see(/\+# In euros[\s\S]*Rate it/, enter)
  await pause('a apply', esc)
  await pause('✓ good', '+')
  // In a small window, the first presses scroll to the top of the diff.
  while (!terminal.screen.includes('▌ orchestrator chose tester')) await pause('', 'k')
  await pause('✗ bad', '-')
  await pause('▌ Added it.', 'k')
  await pause('✓ good', '+')
  expect(onDisk()).toBe(before)
  await pause('Change shop/price.py in', 'a')
  await see('Changed 1 file', 'y')
  expect(onDisk()).toBe(fixed.replace('def price', '# In euros\ndef price'))
  const ratings = new Workspace(join(cwd, '.reins')).feedback.ratings()
  expect(ratings.map(({ role, value, answer }) => [role, value, answer.toolCalls?.[0].name ?? answer.text])).toEqual([
    ['coder', 1, 'edit'],
    ['orchestrator', 0, 'tester'],
    ['coder', 1, 'Added it.'],
  ])

  await pause('t train it', 'j')
  await pause(/trainer +fitted-q/, 't')
  await see(/choices .* 3 /, enter)
})
