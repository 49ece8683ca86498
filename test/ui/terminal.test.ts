import { existsSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { expect, onTestFinished, test } from 'vitest'
import { temporaryFolder } from '../support/cli.ts'
import { KEYS, type Launch, ReinsTerminal } from '../support/terminal.ts'

async function open(launch: Partial<Launch> = {}): Promise<ReinsTerminal> {
  const terminal = new ReinsTerminal({ cwd: temporaryFolder(), ...launch })
  onTestFinished(async () => void (await terminal.kill('SIGKILL')))
  await terminal.see('q quit')
  return terminal
}

function expectRestored({ emulator, output }: ReinsTerminal): void {
  expect(emulator.buffer.active.type).toBe('normal')
  expect(emulator.modes).toMatchObject({ bracketedPasteMode: false, wraparoundMode: true })
  expect(output.lastIndexOf('\x1b[?25h')).toBeGreaterThan(output.lastIndexOf('\x1b[?25l'))
}

test('nothing flickers: a cursor move sends under 1 KB, idling sends nothing, and the screen is never cleared', async () => {
  const terminal = await open({ columns: 160, rows: 50 })
  await terminal.see('› model', 'n')
  const before = terminal.output
  await terminal.see('› environment', KEYS.down)
  expect(Buffer.byteLength(terminal.output) - Buffer.byteLength(before)).toBeLessThan(1000)
  await terminal.see('Press n', KEYS.escape)
  await terminal.see('Press t', '3')
  const idle = terminal.output
  await sleep(1000)
  expect(terminal.output).toBe(idle)
  expect(idle).not.toContain('\x1b[2J')
})

test('a resized window is filled again, and one that is too small says so', async () => {
  const terminal = await open()
  terminal.resize(120, 40)
  await terminal.see(/^(.*\n){39}.{114}q quit$/)
  terminal.resize(30, 8)
  await terminal.see('Reins needs a window')
  terminal.resize(80, 24)
  await terminal.see(/^(.*\n){23}.{74}q quit$/)
})

test('looking around writes nothing, NO_COLOR is honoured even in CI, and SIGTERM restores the terminal', async () => {
  const cwd = temporaryFolder()
  const terminal = await open({ cwd, env: { NO_COLOR: '1', CI: 'true', HF_HUB_CACHE: join(cwd, 'cache') } })
  await terminal.see('Press Enter to start', '2')
  await terminal.see('local, default', '4')
  await terminal.kill('SIGTERM')
  expectRestored(terminal)
  expect(terminal.output).not.toMatch(/\[3\dm/)
  expect(existsSync(join(cwd, '.reins'))).toBe(false)
})

test("a plugin's printing stays off the screen, and its crash restores the terminal and shows the cause", async () => {
  const cwd = temporaryFolder()
  writeFileSync(join(cwd, 'plugins.config.json'), JSON.stringify({ plugins: ['./noisy.mjs'] }))
  writeFileSync(
    join(cwd, 'noisy.mjs'),
    `async function run(task, stage) {
      console.log('stray words')
      await stage.ask()
      setTimeout(() => { throw new Error('the roof fell in') })
    }
    const environment = { name: 'noisy', interactive: true, roles: { it: { kind: 'chat' } }, tasks: () => [], run }
    export default { name: 'noisy', environments: [{ ...environment, baselines: { rule: () => ({}) } }] }`,
  )
  const terminal = await open({ cwd })
  await terminal.see('Enter send', `nrule${KEYS.enter}`)
  await terminal.see('go ', 'go')
  expect(terminal.output).not.toContain('stray words')
  terminal.press(KEYS.enter)
  expect((await terminal.exited).exitCode).not.toBe(0)
  expectRestored(terminal)
  const afterwards = terminal.output.slice(terminal.output.lastIndexOf('\x1b[?1049l'))
  expect(afterwards).toMatch(/stray words[\s\S]*the roof fell in/)
})
