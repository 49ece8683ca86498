import { expect, onTestFinished, test } from 'vitest'
import { builtIns } from '../../src/plugins/built-in.ts'
import { actionsIn } from '../../src/ui/app/actions.ts'
import { rebind } from '../../src/ui/app/bindings.ts'
import { COMMANDS } from '../../src/ui/app/table.ts'
import { defineProgram } from '../../src/ui/cli/program.ts'
import { KEYS } from '../support/terminal.ts'
import { openApp, said, scriptedWorkbench } from '../support/terminal-app.tsx'
import { storeChat } from '../support/terminal-workspace.ts'

const { enter, escape: esc } = KEYS
const CTRL_P = '\x10'
/** It lends a machine to a run that another machine has started. */
const ONLY_IN_A_SHELL = ['join']

async function withReply() {
  const workbench = await scriptedWorkbench(() => said(''))
  storeChat(workbench.workspace, 'Hello', ['Hi'])
  return { ...openApp(workbench), workbench }
}

test('every command of the command line has a place in the palette', async () => {
  const namesUnder = (group) =>
    group.commands.flatMap((each) =>
      each.commands.length > 0 ? namesUnder(each).map((name) => `${each.name()} ${name}`) : each.name(),
    )
  const commands = namesUnder(defineProgram(builtIns).program).filter((name) => !ONLY_IN_A_SHELL.includes(name))
  const offered = new Set(actionsIn((await withReply()).app, COMMANDS).flatMap(({ cli }) => cli))
  expect(commands.length).toBeGreaterThan(50)
  expect([...offered].sort()).toEqual(commands.sort())
})

test('each action that has no key opens a form that draws, or starts its job', async () => {
  const { app, screen } = await withReply()
  const started = []
  app.jobs.start = async ({ args }) => void started.push(args.join(' '))
  for (const { key, help, run } of actionsIn(app, COMMANDS).filter(({ key }) => !key)) {
    app.mode = undefined
    await run()
    if (app.mode) expect(screen(), key).toContain(help.slice(0, 30))
  }
  expect(started).toEqual(['recipes list --', 'traces list --', 'review cost --', 'engine list --', 'doctor --'])
})

test('it finds an action by scattered letters, shows its key or why it is blocked, and goes to its tab', async () => {
  const { screen, workbench } = await withReply()
  expect(screen(`${CTRL_P}resum run`)).toMatch(
    /Resume the run from its checkpoint +R │[\s\S]*Not now: There is no run yet/,
  )
  expect(screen(enter)).toContain('─ Actions ─')
  expect(screen(`${esc}3${CTRL_P}thumbs up${enter}`)).toContain('Go to Sessions first')
  expect(workbench.workspace.feedback.ratings()).toEqual([])
  expect(screen(`${esc}${CTRL_P}add endpnt${enter}`)).toContain('Add an endpoint')
  expect(screen(esc)).toContain('─ Models ─')
})

test('a rebound key does the work and is the one shown, but never takes a letter from a text box', async () => {
  const { screen, workbench } = await withReply()
  onTestFinished(() => rebind())
  rebind({ '+': 'u', 'Ctrl+P': 'ctrl+o', '-': 'r', r: '-' })
  expect(screen()).toMatch(/Rate it: u good {2}r bad {2}- score[\s\S]*Ctrl\+O more/)
  screen('ur')
  expect(workbench.workspace.feedback.everything().map(({ value }) => value)).toEqual([1, 0])
  expect(screen('iur')).toContain('│ ur ')
  expect(screen('\x0f')).toContain('─ Actions ─')
  expect(() => rebind({ '+': 'f' })).toThrow(/"f" is taken \(Sessions: Fork/)
  expect(() => rebind({ '%': 'u' })).toThrow(/nothing has the key/)
  expect(() => rebind({ '+': 'ctrl+z' })).toThrow(/cannot be bound/)
})
