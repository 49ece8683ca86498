/** The build runs this and keeps the code that V8 compiled meanwhile, so it does what any start of the TUI does. */
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { render } from 'ink'
import { openWorkbench, type Workbench } from '../core/app/workbench.ts'
import { newSession } from '../core/store/sessions.ts'
import { builtIns } from '../plugins/built-in.ts'
import { App } from '../ui/app/app.ts'
import { press } from '../ui/app/dispatch.ts'
import { Root } from '../ui/app/root.tsx'
import { defineProgram } from '../ui/cli/program.ts'
import { FrameStream } from '../ui/terminal/frames.ts'

const SIZE = { columns: 80, rows: 24 }
const KEYS = '23456??1n'

export async function main(): Promise<void> {
  const folder = mkdtempSync(join(tmpdir(), 'reins-'))
  try {
    const config = join(folder, 'config.json')
    // Review would start sampling from a model that is there.
    writeFileSync(config, JSON.stringify({ defaultModel: './no-model' }))
    defineProgram(builtIns)
    drawScreens(await openWorkbench({ config }, builtIns))
  } finally {
    rmSync(folder, { recursive: true, force: true })
  }
}

function drawScreens(workbench: Workbench): void {
  const session = newSession({ environment: 'chat', policy: 'any', task: { id: 'any', prompt: 'Hello' }, seed: 0 })
  workbench.workspace.sessions.create(session)
  const app = new App(workbench, { changed() {}, copy() {}, notify() {}, quit() {}, edit: String })
  const view = () => <Root app={app} width={SIZE.columns} height={SIZE.rows} />
  const stdout = new FrameStream(() => SIZE, String) as unknown as NodeJS.WriteStream
  const ink = render(view(), { stdout, debug: true, patchConsole: false })
  for (const name of KEYS) {
    press(app, { name })
    ink.rerender(view())
  }
  ink.unmount()
  app.close()
}
