import { type Instance, render } from 'ink'
import { hostedModels } from '../../core/models/host.ts'
import type { Open } from '../cli/command.ts'
import { Skim, Skimming } from '../kit/skim.tsx'
import { showFaults } from '../terminal/faults.ts'
import { editOutside } from '../terminal/outside-editor.ts'
import { openTerminal, terminalSize } from '../terminal/terminal.ts'
import { App } from './app.ts'
import { Keyboard } from './keyboard.ts'
import { Root } from './root.tsx'

/** Streams and logs redraw no more often than this. Keys redraw at once. */
const FRAME_MILLISECONDS = 70

/** Runs the TUI until the user quits or the terminal goes away. */
export async function startTui(open: Open): Promise<void> {
  let report: App['report'] | undefined
  // A forward pass blocks its thread, and the screen must not wait for one.
  const { workbench, settings } = await open({
    localModels: hostedModels,
    onActivity: (activity) => report?.(activity),
  })
  let ink: Instance | undefined
  let nextFrame: NodeJS.Timeout | undefined
  const skim = new Skim(draw)

  function view() {
    const { columns, rows } = terminalSize()
    return (
      <Skimming value={skim.isOn}>
        <Root app={app} width={columns} height={rows} />
      </Skimming>
    )
  }

  function draw(): void {
    clearTimeout(nextFrame)
    nextFrame = undefined
    ink?.rerender(view())
  }

  function quit(): void {
    ink?.unmount()
    ink = undefined
    keyboard.close()
  }

  const app: App = new App(
    workbench,
    {
      quit,
      edit: (text, extension) => terminal.lend(() => editOutside(text, extension)),
      notify: (text) => terminal.notify(text),
      copy: (text) => terminal.copy(text),
      changed: () => (nextFrame ??= setTimeout(draw, FRAME_MILLISECONDS)),
    },
    settings,
  )
  report = (activity) => app.report(activity)
  const keyboard = new Keyboard(app)
  showFaults((error) => app.survive(error))
  const terminal = openTerminal({
    onKeys: (keys) => ink && skim.follow(app, () => keyboard.take(keys)),
    onResize: draw,
    onHangUp: quit,
  })
  try {
    const stdout = terminal.frames as unknown as NodeJS.WriteStream
    ink = render(view(), { stdout, debug: true, patchConsole: false, exitOnCtrlC: false })
    await ink.waitUntilExit()
  } finally {
    ink = undefined
    terminal.restore()
    app.close()
    workbench.localModels.close()
  }
}
