import { appendFileSync } from 'node:fs'
import { dirname } from 'node:path'
import xterm from '@xterm/headless'
import fc from 'fast-check'
import { expect, onTestFinished, test } from 'vitest'
import { addRun, SPIKE } from '../../bench/ui/workspace.ts'
import { RunWatcher } from '../../src/core/app/runs/logs/watch.ts'
import { rateTurn } from '../../src/core/app/sessions/rate.ts'
import { LineTail, SLICE_BYTES } from '../../src/core/base/json-lines.ts'
import { turnsOf } from '../../src/core/contracts/journal.ts'
import { Workspace } from '../../src/core/store/workspace.ts'
import { lineChart } from '../../src/ui/charts/line-chart.ts'
import { resample } from '../../src/ui/charts/series.ts'
import { rowUpdate } from '../../src/ui/terminal/row-update.ts'
import { printableLine } from '../../src/ui/text/printable.ts'
import { accent, bad, bold, dim, inverse, plain, underline } from '../../src/ui/text/style.ts'
import { temporaryFolder } from '../support/cli.ts'
import { ReinsTerminal } from '../support/terminal.ts'
import { openApp, said, scriptedWorkbench } from '../support/terminal-app.tsx'
import { chatOf, storeChat } from '../support/terminal-workspace.ts'

const mean = (values: number[]) => values.reduce((sum, value) => sum + value) / values.length

test('a large workspace opens on its newest sessions, and the rest is read between keys', async () => {
  const workbench = await scriptedWorkbench(() => said(''))
  const workspace = new Workspace(workbench.workspace.root)
  for (const name of ['oldest', 'older', 'old']) storeChat(workspace, name, ['word '.repeat(SLICE_BYTES / 2)])
  const newest = chatOf('The newest', ['Its reply'])
  workspace.sessions.create(newest)
  rateTurn(workbench.workspace, newest, turnsOf(newest)[0], 'thumbs', 1)
  appendFileSync(workspace.path('sessions.jsonl'), 'nonsense\n')

  const { screen, see } = openApp({ ...workbench, workspace: new Workspace(workspace.root) })
  expect(screen()).toMatch(/Its reply.*…\s.* 1 of 1 .*Reading older sessions/s)
  expect(screen('2')).toContain('Counting your votes')
  screen('1')
  await see(/Its reply.*✓ good.* 1 of 4 .*is damaged/s)
})

test('a long log is read between keys, and its run is not announced as having just ended', async () => {
  const workbench = await scriptedWorkbench(() => said(''))
  addRun(workbench.workspace, 'long', 10_000)
  const { screen, see } = openApp(workbench)
  expect(screen('3')).toMatch(/reading its log: \d+%/)
  expect(await see(/done .* 10000\/10000/)).not.toContain('has ended')
})

test('slices of a file add up to its lines, wherever they cut', () => {
  const lines = [0, 500, 3, 40, 0, 200].map((length) => ({ text: '語'.repeat(length) }))
  const folder = temporaryFolder({ lines: `${lines.map((line) => JSON.stringify(line)).join('\n')}\n{"torn` })
  for (let most = 1; most < 300; most++) {
    const tail = new LineTail(`${folder}/lines`)
    const read: unknown[] = []
    do read.push(...tail.read(most))
    while (tail.share < 1)
    expect([read, tail.problems]).toEqual([lines, []])
  }
})

test("a screen's curve stops growing, and keeps its ends, its shape and a spike of one step", () => {
  const workspace = new Workspace(temporaryFolder())
  addRun(workspace, 'long', 30_000)
  const light = new RunWatcher(workspace, 'long', { light: true })
  while (light.isBehind) light.refresh()
  const [thinned, whole] = [light, new RunWatcher(workspace, 'long')].map(({ view }) => view.curves.get('loss'))
  if (!thinned || !whole) throw new Error('The run has no loss.')

  expect([thinned.steps.length < 5000, whole.steps.length]).toEqual([true, 30_000])
  expect([thinned.steps[0], thinned.steps.at(-1), thinned.values.at(-1)]).toEqual([1, 30_000, whole.values.at(-1)])
  const [ours, exact] = [resample(thinned, 50), resample(whole, 50)]
  expect(mean(ours.map((value, dot) => Math.abs(value - exact[dot])))).toBeLessThan(0.01)
  expect(lineChart([{ curve: thinned, paint: plain }], 40, 8)[0]).toMatch(new RegExp(`^ +${SPIKE + 1} ┤ +[⠁-⣿]+ +$`))
})

test('a dip survives too, but a rare reward is drawn as its rate', () => {
  const curveOf = (value: (step: number) => number) => {
    const steps = Array.from({ length: 10_000 }, (_, step) => step)
    return { steps, values: steps.map(value) }
  }
  const dip = curveOf((step) => (step === 777 ? -5 : step % 2))
  const rare = curveOf((step) => Number(step > 7000 && step % 10 === 0))
  expect(Math.min(...resample(dip, 100))).toBe(-5)
  expect(Math.max(...resample(rare, 100))).toBeCloseTo(0.1, 1)
})

test('sending only the cells that changed leaves a row as sending all of it does', async () => {
  const styles = fc.array(fc.constantFrom(plain, bold, dim, inverse, underline, accent, bad), { maxLength: 2 })
  const piece = fc.tuple(fc.constantFrom('a', 'word', ' ', ' '.repeat(10), '─'.repeat(9), '⣿', '語'), styles)
  const row = fc
    .array(piece, { maxLength: 8 })
    .map((pieces) => pieces.map(([text, all]) => all.reduce((done, style) => style(done), text as string)).join(''))
  const emulator = new xterm.Terminal({ cols: 160, rows: 2, allowProposedApi: true })
  const cellsOf = (y: number) =>
    Array.from({ length: 160 }, (_, x) => {
      const cell = emulator.buffer.active.getLine(y)?.getCell(x)
      const character = cell?.getChars() || ' '
      if (character === ' ' && !cell?.isInverse() && !cell?.isUnderline()) return 'blank'
      return [
        character,
        cell?.isUnderline(),
        cell?.getFgColor(),
        cell?.isBold(),
        cell?.isDim(),
        cell?.isInverse(),
      ].join()
    })
  await fc.assert(
    fc.asyncProperty(row, row, row, async (shared, one, other) => {
      const [before, after] = [shared + one, shared + other].map(printableLine)
      const sent = rowUpdate(0, undefined, before) + rowUpdate(0, before, after) + rowUpdate(1, undefined, after)
      await new Promise<void>((resolve) => emulator.write(sent, resolve))
      expect(cellsOf(0)).toEqual(cellsOf(1))
    }),
  )
})

test('the built app draws what the screen tests see, and sends little for a cursor move', async () => {
  const workbench = await scriptedWorkbench(() => said(''))
  storeChat(workbench.workspace, 'Crème, 語?', ['One.', '語 and\n```python\nprint(1)\n```'])
  const terminal = new ReinsTerminal({ cwd: dirname(workbench.workspace.root) })
  onTestFinished(async () => void (await terminal.kill('SIGKILL')))
  const { screen } = openApp(workbench)
  const tidy = (text: string) => text.replace(/ +$/gm, '')
  const follow = async (keys: string) => {
    terminal.press(keys)
    const wanted = tidy(screen(keys))
    await expect.poll(() => tidy(terminal.screen), { timeout: 30_000, interval: 10 }).toBe(wanted)
  }
  for (const keys of ['', '3', '4', '5', '?', '?1\t']) await follow(keys)
  terminal.output = ''
  await follow('k')
  expect(Buffer.byteLength(terminal.output)).toBeLessThan(1000)
})
