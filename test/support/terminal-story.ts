import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, onTestFinished } from 'vitest'
import { Workspace } from '../../src/core/store/workspace.ts'
import { reins, temporaryFolder } from './cli.ts'
import { KEYS, type Launch, pasted, ReinsTerminal } from './terminal.ts'

export interface Story extends Omit<Launch, 'cwd'> {
  model: string
  leaveBy: 'quitting' | 'hanging up'
}

const PAIR = /╭─ A ─.*╭─ B ─/
const VOTES = 8
/** So many that, on any machine, the run is still going when the user comes back to stop it. */
const STEPS = 50_000

/** A new user chats, rates and votes, trains, leaves and comes back, and compares the result blind. */
export async function playWholeLoop({ model, leaveBy, ...launch }: Story): Promise<void> {
  const cwd = temporaryFolder()
  writeFileSync(join(cwd, 'plugins.config.json'), JSON.stringify({ defaultModel: model }))
  const { feedback, sessions } = new Workspace(join(cwd, '.reins'))
  function open(): ReinsTerminal {
    const opened = new ReinsTerminal({ cwd, ...launch, env: { REINS_RATER: 'rater', ...launch.env } })
    onTestFinished(async () => void (await opened.kill('SIGTERM')))
    return opened
  }

  // 1. The empty screen fills the window and says what to press.
  let terminal = open()
  await terminal.see('Press n to start a session')
  expect(terminal.lines.at(-1)).toMatch(/n new.*q quit$/)
  expect(terminal.lines[1]).toHaveLength(launch.columns ?? 80)

  // 2. A paste keeps its lines and waits to be sent.
  await terminal.see('New session', 'n')
  await terminal.see('Enter send', KEYS.enter)
  await terminal.see(/Name a fruit\..*\n.*Be brief\./, pasted('Name a fruit.\rBe brief.'))
  expect(sessions.list()).toEqual([])
  await terminal.see('Rate it:', KEYS.enter)
  expect(sessions.list()[0].journal[0]).toMatchObject({ text: 'Name a fruit.\nBe brief.' })

  await terminal.see('thanks', 'thanks')
  await terminal.see(/Draft[\s\S]*keys are commands/, KEYS.escape)

  // 3. Each rating and vote is on disk by the time that the screen shows it.
  await terminal.see('✓ good', '+')
  expect(feedback.ratings()).toMatchObject([{ by: 'rater', scale: 'thumbs', value: 1 }])
  await terminal.see('4 of 5', 'r4')
  await terminal.see('✓ good', 'z')
  await terminal.see('sft fits your feedback', 't')
  await terminal.see('✓ good', KEYS.escape)
  await terminal.see(PAIR, '2')
  await terminal.see('1 vote ', 'x')
  await terminal.see('0 votes', 'z')
  for (let count = 1; count <= VOTES; count++) {
    await terminal.see(PAIR)
    await terminal.see(`${count} vote`, count % 2 === 0 ? 'a' : 'b')
    expect(feedback.votes()).toHaveLength(count)
  }

  // 4. The run outlives the window that started it.
  onTestFinished(async () => void (await reins(['runs', 'stop', 'mine'], { cwd })))
  await terminal.see('Enter train', 't')
  await terminal.see('› more', `${KEYS.down.repeat(4)}${STEPS}${KEYS.down}`)
  await terminal.see('› name', KEYS.enter)
  await terminal.see(/name +mine/, 'mine')
  await terminal.see('Started mine', KEYS.enter)
  if (leaveBy === 'quitting') terminal.press('q')
  await (leaveBy === 'quitting' ? terminal.exited : terminal.kill('SIGHUP'))
  expect(terminal.emulator.buffer.active.type).toBe('normal')
  terminal = open()
  await terminal.see('1 training')
  await terminal.see(/running .* step \d+\/\d+ · .* left/, '3')
  await terminal.see('Stop mine?', 's')
  const stopped = await terminal.see('Press R to resume', 'y')
  const { json } = await reins(['runs', 'show', 'mine', '--json'], { cwd })
  const metrics = Object.keys((json as { metrics: object }).metrics)
  expect(metrics).toContain('rewards/margins')
  for (const name of metrics) expect(stopped).toMatch(new RegExp(`${name.slice(-10)} +[▁-█]+ +-?\\d`))
  expect(stopped).toMatch(/── loss ─[^⠁-⣿]*[⠁-⣿]/)
  await terminal.see(`── ${metrics[1]} ─`, KEYS.right)

  // 5. The trained model chats, and meets its base blind.
  await terminal.see('Enter send', 'n')
  await terminal.see(/assistant mine[\s\S]*Rate it:|─ mine ─[\s\S]*Rate it:/, `Name a colour.${KEYS.enter}`)
  await terminal.see('keys are commands', KEYS.escape)
  await terminal.see('mine against', '3B')
  const ballot = await terminal.see(PAIR)
  expect(ballot.slice(ballot.indexOf('╭─ A'))).not.toMatch(/\bmine\b/)
  await terminal.see('win rate', 'a')
  const shown =
    feedback
      .votes()
      .at(-1)
      ?.shown.map((answer) => answer.model) ?? []
  expect(shown.toSorted()).toEqual(['mine', model].toSorted())
  expect(terminal.screen).toContain(shown[0] === 'mine' ? 'won 1, lost 0' : 'won 0, lost 1')
  terminal.press('q')
  expect(await terminal.exited).toMatchObject({ exitCode: 0 })
}
