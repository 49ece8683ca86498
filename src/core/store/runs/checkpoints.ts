import { existsSync, fstatSync, mkdirSync, readdirSync, renameSync, rmSync } from 'node:fs'
import { basename, join } from 'node:path'
import { Failure } from '../../base/errors.ts'
import { readObject, syncName, withFile, writeWhole, writing } from '../../base/files.ts'
import { readBytes } from '../../base/json-lines.ts'
import { LIMITS } from '../../base/limits.ts'
import type { Checkpoint, Json } from '../../contracts/index.ts'
import { readSafetensors, writeSafetensors } from '../../formats/safetensors.ts'
import { FORMAT_VERSION, migrated } from '../migrations.ts'
import { relocate } from '../relocate.ts'

const MANIFEST = 'checkpoint.json'
const WEIGHTS = 'weights.safetensors'
const TRAINING = 'training.safetensors'
const ASIDE = 'unfinished'
const KEPT = 3

/** A checkpoint on disk, without its arrays. */
export interface Saved {
  folder: string
  step: number
  selectionScore?: number
  info: Json
  state?: Json
}

/** `fault` says which of its files is gone or damaged, if any. */
export type Surveyed = Saved & { fault?: string }

/** Those that a run can go on from, oldest first. */
export function listCheckpoints(parent: string): Saved[] {
  return surveyCheckpoints(parent, true).filter(({ fault }) => !fault)
}

/** All of them, oldest first. Only `resuming` needs the optimiser's file. */
export function surveyCheckpoints(parent: string, resuming = false): Surveyed[] {
  const names = existsSync(parent) ? readdirSync(parent).filter((name) => /^step-\d+$/.test(name)) : []
  const all = names.map((name) => survey(join(parent, name), resuming))
  // The run may just have pruned it.
  return all.filter(({ folder, fault }) => !fault || existsSync(folder)).sort((a, b) => a.step - b.step)
}

/** What a resumed run has to be told of the checkpoints that it passes over. */
export function passedOver(parent: string): string[] {
  const all = surveyCheckpoints(parent, true)
  const last = all.findLastIndex(({ fault }) => !fault)
  const from = last < 0 ? 'the start' : `step ${all[last].step}`
  return all.slice(last + 1).map(({ fault }) => `${fault}, so the run goes on from ${from}.`)
}

export function bestOf<Each extends Saved>(checkpoints: Each[]): Each | undefined {
  return checkpoints
    .filter(({ selectionScore }) => selectionScore !== undefined)
    .sort((a, b) => (b.selectionScore ?? 0) - (a.selectionScore ?? 0))[0]
}

/** Reads what the run has learned and, with `resuming`, what it needs to go on. */
export function readCheckpoint(
  folder: string,
  resuming = false,
  read = readSafetensors,
): Checkpoint & { step: number } {
  const { step, info, state, fault } = survey(folder, resuming)
  if (!existsSync(folder))
    throw new Failure(`The checkpoint ${folder} is gone. Choose the run again to get its newest.`)
  if (fault) throw new Failure(`${fault}. Put it back, or choose another checkpoint.`)
  return {
    step,
    info,
    state,
    weights: read(weightsFileIn(folder)),
    arrays: resuming ? read(join(folder, TRAINING)) : undefined,
  }
}

export function weightsFileIn(folder: string): string {
  return join(folder, WEIGHTS)
}

/** Writes aside and renames, so that a crash leaves no half checkpoint. */
export function writeCheckpoint(
  parent: string,
  step: number,
  selectionScore: number | undefined,
  { weights, info, arrays = {}, state }: Checkpoint,
): void {
  const broken = Object.entries(weights).find(([, { data }]) => !data.every(Number.isFinite))
  if (broken)
    throw new Failure(`The weights of ${broken[0]} became NaN by step ${step}. Train again with a lower learning rate.`)
  const folder = join(parent, `step-${step}`)
  const aside = join(parent, ASIDE)
  const manifest = { format: FORMAT_VERSION, step, selectionScore, info, state, writtenIn: folder }
  writing(folder, () => {
    rmSync(aside, { recursive: true, force: true })
    mkdirSync(aside)
    try {
      writeSafetensors(join(aside, WEIGHTS), weights)
      writeSafetensors(join(aside, TRAINING), arrays)
      writeWhole(join(aside, MANIFEST), JSON.stringify(manifest))
      // A resumed run passes over a damaged checkpoint, and so reaches its step again.
      if (survey(folder, true).fault) rmSync(folder, { recursive: true, force: true })
      renameSync(aside, folder)
    } finally {
      // On a full disk, this makes the room in which the run can say so.
      rmSync(aside, { recursive: true, force: true })
    }
    syncName(folder)
  })
}

/** Keeps the best, the last few and those of the steps in `keep`. */
export function pruneCheckpoints(parent: string, keep: number[] = []): void {
  const all = listCheckpoints(parent)
  for (const old of all.slice(0, -KEPT).filter((saved) => saved !== bestOf(all) && !keep.includes(saved.step))) {
    // Renamed first, so that nobody finds half of it.
    renameSync(old.folder, join(parent, ASIDE))
    rmSync(join(parent, ASIDE), { recursive: true })
  }
}

function survey(folder: string, resuming: boolean): Surveyed {
  const file = join(folder, MANIFEST)
  const stored = readObject<Saved & { format: number; writtenIn?: string }>(file)
  const manifest = stored && migrated('checkpoint', file, stored)
  const faultOf = (broken: string) => `${broken} is ${existsSync(broken) ? 'cut short or damaged' : 'gone'}`
  if (typeof manifest?.step !== 'number')
    return { folder, step: Number(basename(folder).slice('step-'.length)), info: null, fault: faultOf(file) }
  const { step, selectionScore, info, state, writtenIn } = manifest
  const needed = (resuming ? [WEIGHTS, TRAINING] : [WEIGHTS]).map((name) => join(folder, name))
  const broken = needed.find((each) => !isWhole(each))
  const fault = broken && faultOf(broken)
  return { folder, step, selectionScore, info: relocate(info, writtenIn, folder), state, fault }
}

/** Whether a safetensors file is as long as its header says. Lists of runs ask often, so the header is only scanned. */
function isWhole(file: string): boolean {
  if (!existsSync(file)) return false
  return withFile(file, 'r', (descriptor) => {
    const { size } = fstatSync(descriptor)
    const length = size < 8 ? 0 : Number(readBytes(descriptor, 0, 8).readBigUInt64LE())
    if (length === 0 || length > Math.min(size - 8, LIMITS.safetensorsHeaderBytes)) return false
    const header = readBytes(descriptor, 8, 8 + length).toString('latin1')
    let end = 0
    for (const [, offset] of header.matchAll(/"data_offsets":\s*\[\d+,\s*(\d+)/g)) end = Math.max(end, Number(offset))
    return size === 8 + length + end
  })
}
