import { spawnSync } from 'node:child_process'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { beforeAll, expect, onTestFinished, test, vi } from 'vitest'
import { Workspace } from '../../src/core/store/workspace.ts'
import { reins, temporaryFolder } from '../support/cli.ts'
import { KEYS, type Launch, REINS, ReinsTerminal } from '../support/terminal.ts'
import { storeChat } from '../support/terminal-workspace.ts'

/** Longer than the strings that GNU screen passes on whole. */
const REPLY = `Crème brûlée, 語.\n\t${'And so on. '.repeat(90)}The end.`
const cwd = temporaryFolder()

beforeAll(async () => {
  storeChat(new Workspace(join(cwd, '.reins')), 'Name a dessert.', [REPLY])
  const { code } = await reins(['train', 'q-learning', '--env', 'coding-sim', '--steps', '300', '--name', 'table'], {
    cwd,
  })
  expect(code).toBe(0)
})

function open(launch: Partial<Launch>, close?: () => void): ReinsTerminal {
  const terminal = new ReinsTerminal({ cwd, ...launch, env: { HF_HUB_CACHE: join(cwd, 'cache'), ...launch.env } })
  onTestFinished(async () => {
    close?.()
    await terminal.kill('SIGKILL')
  })
  return terminal
}

/** Each has a server of its own, and the settings that it comes with. */
const MULTIPLEXERS = {
  tmux() {
    const tmux = ['-S', join(temporaryFolder(), 'socket'), '-f', '/dev/null']
    return open({ command: ['tmux', ...tmux, 'new-session', ...REINS] }, () =>
      spawnSync('tmux', [...tmux, 'kill-server']),
    )
  },
  screen() {
    const env = { SCREENDIR: temporaryFolder() }
    const quit = () => spawnSync('screen', ['-S', 'test', '-X', 'quit'], { env: { ...process.env, ...env } })
    return open({ command: ['screen', '-c', '/dev/null', '-S', 'test', ...REINS], env }, quit)
  },
}

test.each(['tmux', 'screen'] as const)(
  'in %s it draws, copies, resizes and takes keys merged or split',
  async (name) => {
    const terminal = MULTIPLEXERS[name]()
    await terminal.see('The end.')
    await terminal.see('Sent the reply', 'y')
    await vi.waitFor(() => expect(terminal.clipboard).toBe(REPLY), 10_000)

    await terminal.see(/╭─ table ─.*[⠁-⣿]/s, '543')
    terminal.resize(120, 40)
    await terminal.see(/^.{114}q quit$/m)
    await terminal.see(/╰─{20,}.*╯\n.*\n.{114}q quit/)

    await terminal.see('› model', '1n')
    terminal.press(KEYS.down.slice(0, 2))
    await sleep(10)
    await terminal.see('› environment', KEYS.down.slice(2))
  },
)

test('in an ASCII locale with no colour, every screen is plain ASCII and still shows where the keys go', async () => {
  const terminal = open({ env: { LC_ALL: 'C', NO_COLOR: '1' }, rows: 40 })
  await terminal.see('Creme brulee, ??.')
  expect(terminal.highlighted).toEqual(['1 Sessions', 'Sessions', 'Name a dessert.'])
  await terminal.see('Sent the reply', '\ty')
  expect(terminal.highlighted).toEqual(['1 Sessions', 'scripted'])
  expect(terminal.clipboard).toBe(REPLY)

  await terminal.see('Press Enter to start', '2')
  await terminal.see(/\+- table -.*\d \+ *['.:]/s, '3')
  for (const line of terminal.lines.slice(1, -2)) expect(line).toMatch(/^[+|].{78}[+|]$/)
  await terminal.see('Sent the command', 'Y')
  expect(terminal.clipboard).toMatch(/^reins train q-learning --env coding-sim --steps 300 --seed 0 .*--set /)
  await terminal.see('the default -+', '4')
  await terminal.see('+- Plugins', '5')
  await terminal.see('Copy what is selected', '?')
  await terminal.see('> trainer', '?t')
  expect(terminal.output).not.toMatch(/[^\0-\x7f]|\[3\dm/)
})

test("so is a command's output", async () => {
  const env = { LC_ALL: 'C' }
  const { stdout } = await reins(['runs', 'show', 'table'], { cwd, env })
  expect(stdout).toMatch(/reward +\S+ +[_.:=+*%#]{10}/)
  expect(stdout).not.toMatch(/[^\0-\x7f]/)
})
