import { expect, onTestFinished, test } from 'vitest'
import { KEYS, REINS, ReinsTerminal } from '../support/terminal.ts'
import { foreignModels } from './trl/families.ts'
import { descendantsOf, trlProject } from './trl/support.ts'

const PAIR = /╭─ A ─.*╭─ B ─/

test('a model of a family that Reins lacks is chatted with, voted on, trained and compared blind, by key', async () => {
  const { plain: model } = await foreignModels('plain')
  const { cwd, env, write, show } = await trlProject()
  write('plugins.config.json', JSON.stringify({ defaultModel: model, report: false }))
  const command = [...REINS, '--set', 'maxTokens=12']
  const terminal = new ReinsTerminal({ cwd, env, command, columns: 150, patience: 60_000 })
  onTestFinished(async () => void (await terminal.kill('SIGTERM')))
  await terminal.see('Press n to start a session')
  await terminal.see('New session', 'n')
  await terminal.see('Enter send', KEYS.enter)
  await terminal.see('Rate it:', `Name a fruit.${KEYS.enter}`)

  const [python] = descendantsOf(terminal.pid).filter(({ args }) => args.includes('alone'))
  process.kill(python.pid, 'SIGKILL')
  await terminal.see(/The Python process of .* was killed/)
  await terminal.see(/Another\.[\s\S]*assistant plain[\s\S]*Rate it:/, `Another.${KEYS.enter}`)
  await terminal.pause('keys are commands', KEYS.escape)

  await terminal.pause(PAIR, '2')
  for (let count = 1; count <= 8; count++) {
    await terminal.see(PAIR)
    await terminal.pause(`${count} vote`, count % 2 === 0 ? 'a' : 'b')
  }
  await terminal.see('Enter train', 't')
  await terminal.see('Finished.', KEYS.enter)
  expect(show('dpo').spec.backend).toBe('trl')
  expect(show('dpo').metrics['rewards/margins']).toBeGreaterThan(0)

  await terminal.pause('dpo against', 'B')
  await terminal.see(PAIR)
  await terminal.see('win rate', 'a')
  expect(descendantsOf(terminal.pid).filter(({ args }) => args.includes('alone'))).toHaveLength(1)
})
