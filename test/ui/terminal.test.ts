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
  await terminal.see('the default', '4')
  await terminal.kill('SIGTERM')
  expectRestored(terminal)
  expect(terminal.output).not.toMatch(/38;5;|\[3\dm/)
  expect(existsSync(join(cwd, '.reins'))).toBe(false)
})

test("a plugin's printing stays off the screen, and its uncaught errors are shown and survived", async () => {
  const cwd = temporaryFolder()
  writeFileSync(join(cwd, 'plugins.config.json'), JSON.stringify({ plugins: ['./noisy.mjs'] }))
  writeFileSync(
    join(cwd, 'noisy.mjs'),
    `async function run(task, stage) {
      console.log('stray words')
      await stage.ask()
      Promise.reject(new Error('the floor gave way'))
      await stage.ask()
      setTimeout(() => { throw new Error('the roof fell in') }, 300)
      await stage.ask()
    }
    Promise.reject('the door stuck')
    await new Promise((resolve) => setTimeout(resolve, 10))
    const environment = { name: 'noisy', interactive: true, roles: { it: { kind: 'chat' } }, tasks: () => [], run }
    export default { name: 'noisy', environments: [{ ...environment, baselines: { rule: () => ({}) } }] }`,
  )
  const terminal = await open({ cwd })
  await terminal.see(/not caught.*the door stuck/)
  await terminal.see(/model +rule/, 'nrule')
  await terminal.see(/model +rule/, KEYS.right)
  await terminal.see('Enter send', KEYS.enter)
  await terminal.see('the floor gave way', `go${KEYS.enter}`)
  await terminal.see(/you.*\n.* on /, `on${KEYS.enter}`)
  await terminal.see(/half a thou[\s\S]*the roof fell in/, 'half a thou')
  await terminal.see(/half a thought[\s\S]*the roof fell in/, 'ght')
  expect(terminal.output).not.toContain('stray words')
  terminal.press(`${KEYS.ctrlC}q`)
  expect((await terminal.exited).exitCode).toBe(0)
  expectRestored(terminal)
  const afterwards = terminal.output.slice(terminal.output.lastIndexOf('\x1b[?1049l'))
  expect(afterwards).toMatch(/stray words[\s\S]*the roof fell in/)
})
