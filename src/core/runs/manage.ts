import { spawn } from 'node:child_process'
import { constants, cpSync, existsSync, mkdirSync, rmSync } from 'node:fs'
import { hostname } from 'node:os'
import { basename, join, resolve } from 'node:path'
import type { Row } from '../contracts/index.ts'
import { loadRows } from '../datasets/catalog.ts'
import { storedNames } from '../datasets/stored.ts'
import { isLanguageModel, pinModel } from '../episodes/policies.ts'
import { Failure, UserError } from '../errors.ts'
import { packagePath } from '../package.ts'
import { withFile, writeWhole, writing } from '../store/files.ts'
import { appendLines, LineTail } from '../store/json-lines.ts'
import type { Workbench } from '../workbench.ts'
import { listCheckpoints } from './checkpoints.ts'
import { openRun, RunFolder, type RunSpec, SPEC } from './folder.ts'
import { fingerprintOf, planRun, type RunRequest } from './plan.ts'
import { RunWatcher } from './watch.ts'

export type { RunRequest }

/** What is read of a checkpoint or of a PEFT adapter. Their folders may also hold an optimiser's state, and more. */
const OVERLAY_FILE = /^(checkpoint\.json|weights\.safetensors|adapter_config\.json|adapter_model\.safetensors)$/

/** Throws what `startRun` would, as far as that is known without the network. */
export async function checkRun(workbench: Workbench, request: RunRequest): Promise<void> {
  await planRun(workbench, request)
}

/** Makes a run, hands it to a detached worker and returns its name. */
export async function startRun(workbench: Workbench, request: RunRequest): Promise<string> {
  const { spec, keptRows } = await planRun(workbench, request)
  const model = spec.model && (await pinModel(workbench, spec.model))
  const folder = new RunFolder(workbench.workspace, spec.name)
  workbench.workspace.ensure()
  writing(folder.root, () => {
    // This fails if someone has just taken the name.
    mkdirSync(folder.root)
    // The run that it starts from may drop that checkpoint, or be deleted.
    if (model?.overlay)
      cpSync(model.overlay, folder.start, {
        recursive: true,
        mode: constants.COPYFILE_FICLONE,
        dereference: true,
        filter: (file) => file === model.overlay || OVERLAY_FILE.test(basename(file)),
      })
  })
  if (keptRows) appendLines(folder.rows, keptRows, { sync: true })
  writeWhole(join(folder.root, SPEC), `${JSON.stringify({ ...spec, model }, null, 2)}\n`)
  launch(folder, spec)
  return spec.name
}

/** Asks the worker to save a checkpoint and stop after its current step. */
export function stopRun({ workspace }: Workbench, name: string): void {
  const { status } = new RunWatcher(workspace, name).view
  if (status !== 'running') throw new UserError(`${name} is not running: it is ${status}.`)
  writeWhole(new RunFolder(workspace, name).stopRequest, '')
}

/** Goes on from the run's last checkpoint, or from the start if it has none. */
export async function resumeRun(workbench: Workbench, name: string): Promise<void> {
  const folder = openRun(workbench.workspace, name)
  const { status, spec } = new RunWatcher(workbench.workspace, name).view
  if (status === 'running') throw new UserError(`${name} is already running. Follow it with: reins runs watch ${name}`)
  if (status === 'done') {
    const further = isLanguageModel(folder.result())
      ? `To train it further: reins train ${spec.trainer} --model ${name}`
      : 'For more steps, start a new run with --steps.'
    throw new UserError(`${name} is done. ${further}`)
  }
  await rowsOfRun(workbench, folder)
  rmSync(folder.stopRequest, { force: true })
  launch(folder, spec)
}

export function deleteRun({ workspace }: Workbench, name: string): void {
  const folder = openRun(workspace, name)
  if (isRunning(workspace, name)) throw new UserError(`${name} is running. Stop it first: reins runs stop ${name}`)
  rmSync(folder.root, { recursive: true })
}

/** The rows that the run trains on. They must be those that it started with. */
export async function rowsOfRun(
  { workspace }: Workbench,
  folder: RunFolder,
  onNote?: (text: string) => void,
): Promise<Row[] | undefined> {
  const { data, fingerprint, cwd } = folder.spec()
  if (data === undefined) return undefined
  const file = [resolve(cwd, data)].find((path) => !storedNames(workspace).includes(data) && existsSync(path))
  const rows = existsSync(folder.rows)
    ? (new LineTail(folder.rows).read() as Row[])
    : await loadRows(workspace, file ?? data, onNote)
  if (fingerprintOf(rows) === fingerprint) return rows
  throw new UserError(
    `${data} has changed since ${folder.name} started. Put it back, or start a new run with --model ${folder.name}.`,
  )
}

/** A run whose spec is damaged can still be deleted. */
function isRunning(workspace: Workbench['workspace'], name: string): boolean {
  try {
    return new RunWatcher(workspace, name).view.status === 'running'
  } catch {
    return false
  }
}

/** The worker gets a session of its own and no terminal, so that a hang-up does not reach it. */
function launch(folder: RunFolder, { cwd }: RunSpec): void {
  const worker = withFile(folder.log, 'a', (log) =>
    spawn(process.execPath, [packagePath('dist', 'worker.js'), folder.root], {
      cwd: existsSync(cwd) ? cwd : undefined,
      detached: true,
      stdio: ['ignore', log, log],
    }),
  )
  worker.on('error', () => {}).unref()
  if (!worker.pid) throw new Failure(`No process could be started for the run. Try: reins runs resume ${folder.name}`)
  folder.record({
    type: 'start',
    step: listCheckpoints(folder.checkpoints).at(-1)?.step ?? 0,
    pid: worker.pid,
    host: hostname(),
  })
}
