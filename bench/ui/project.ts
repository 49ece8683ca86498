import { rmSync, writeFileSync } from 'node:fs'
import type { Server } from 'node:http'
import type { AddressInfo } from 'node:net'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { RunWatcher } from '../../src/core/app/runs/logs/watch.ts'
import { Workspace } from '../../src/core/store/workspace.ts'
import type { Size } from '../../src/ui/terminal/frames.ts'
import { temporaryFolder } from '../../test/support/cli.ts'
import { REINS } from '../../test/support/terminal.ts'
import { reinsIn } from '../command.ts'
import { serveModels } from './endpoint.ts'
import { TimedTerminal } from './timed-terminal.ts'
import { addFeedback, addRun, prose, RATER, SIZES, SPIKE } from './workspace.ts'

/** What each tab shows once it has all of its data. The big run's is there only if its one spike is. */
export const READY = {
  sessions: /✓ good[\s\S]* 1 of \d+ ─/,
  review: new RegExp(`${SIZES.votes} votes`),
  liveRun: /─ live ─.*\n.*running .* step \d/,
  bigRun: new RegExp(`─ big ─.*\\n.*done .* ${SIZES.steps}/[\\s\\S]* ${SPIKE} ┤`),
}

/** A user's folder with a large workspace, in which the run `live` trains and the run `big` is over. */
export class Project {
  readonly cwd = temporaryFolder()
  /** Adds steps to the log of `big`. */
  log = (_steps: number) => {}
  private readonly workspace = new Workspace(join(this.cwd, '.reins'))
  private server?: Server
  private terminal?: TimedTerminal
  private live?: RunWatcher
  private firstStep = 0

  constructor(private readonly window: Size) {}

  async prepare(model: string): Promise<void> {
    const { cwd, workspace } = this
    const data = join(cwd, 'rows.jsonl')
    const row = () => `${JSON.stringify({ prompt: prose(10), completion: prose(40) })}\n`
    writeFileSync(data, Array.from({ length: 100 }, row).join(''))
    this.log = addRun(workspace, 'big', SIZES.steps)
    const job = ['--model', model, '--data', data, '--steps', '100000']
    reinsIn(workspace.root, 'train', 'sft', ...job, '--name', 'live', '--detach')
    this.live = new RunWatcher(workspace, 'live')
    addFeedback(workspace)

    this.server = await serveModels()
    const baseURL = `http://127.0.0.1:${(this.server.address() as AddressInfo).port}/v1`
    const free = { baseURL, price: { input: 0, output: 0 } }
    const models = { brief: { ...free, model: 'brief' }, endless: { ...free, model: 'endless' } }
    const config = JSON.stringify({ defaultModel: 'brief', models })
    writeFileSync(join(cwd, 'config.json'), config)
    writeFileSync(
      join(cwd, 'config.ts'),
      `import { defineConfig } from 'reins'\nexport default defineConfig(${config})`,
    )

    const { view } = this.live
    while (view.status === 'running' && view.step === 0) await sleep(200).then(() => this.live?.refresh())
    this.checkTraining()
    this.firstStep = view.step
  }

  /** Starts the TUI, in place of the one before. */
  async open({ config = 'config.json', nodeFlags = [] as string[] } = {}): Promise<TimedTerminal> {
    await this.terminal?.kill('SIGTERM')
    const command = [REINS[0], ...nodeFlags, REINS[1], '--config', config]
    this.terminal = new TimedTerminal({ cwd: this.cwd, command, ...this.window, env: { REINS_RATER: RATER } })
    return this.terminal
  }

  checkTraining(): void {
    this.live?.refresh()
    const { status, step = 0, error = '' } = this.live?.view ?? {}
    if (status !== 'running' || step <= this.firstStep)
      throw new Error(`The run should be training, but it is ${status} at step ${step}. ${error}`)
  }

  async close(): Promise<void> {
    await this.terminal?.kill('SIGTERM')
    this.server?.close().closeAllConnections()
    this.live?.refresh()
    const { status, owner } = this.live?.view ?? {}
    // Asked to stop, it would first save a checkpoint that nobody wants.
    if (status === 'running' && owner) process.kill(owner.pid, 'SIGKILL')
    rmSync(this.cwd, { recursive: true, force: true, maxRetries: 3 })
  }
}
