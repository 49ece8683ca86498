import { existsSync, mkdirSync, readdirSync, renameSync, rmSync } from 'node:fs'
import { join } from 'node:path'
import type { Checkpoint, Json } from '../contracts/index.ts'
import { Failure } from '../errors.ts'
import { readSafetensors, writeSafetensors } from '../models/weights/safetensors.ts'
import { readObject, syncName, writeWhole, writing } from '../store/files.ts'
import { FORMAT_VERSION, refuseNewerFormat } from '../store/format.ts'
import { relocate } from '../store/relocate.ts'

const MANIFEST = 'checkpoint.json'
const WEIGHTS = 'weights.safetensors'
const TRAINING = 'training.safetensors'
const ASIDE = 'unfinished'
const KEPT = 3

/** A checkpoint on disk, without its arrays. */
export interface Saved {
  folder: string
  step: number
  merit?: number
  info: Json
  state?: Json
}

/** Oldest first. */
export function listCheckpoints(parent: string): Saved[] {
  const names = existsSync(parent) ? readdirSync(parent).filter((name) => /^step-\d+$/.test(name)) : []
  return names.flatMap((name) => readManifest(join(parent, name)) ?? []).sort((a, b) => a.step - b.step)
}

export function bestOf(checkpoints: Saved[]): Saved | undefined {
  return checkpoints.filter(({ merit }) => merit !== undefined).sort((a, b) => (b.merit ?? 0) - (a.merit ?? 0))[0]
}

/** Reads what the run has learned and, with `resuming`, what it needs to go on. */
export function readCheckpoint(folder: string, resuming = false): Checkpoint & { step: number } {
  const saved = readManifest(folder)
  if (!saved) throw new Failure(`The checkpoint ${folder} is gone. Choose the run again to get its newest.`)
  const { step, info, state } = saved
  return {
    step,
    info,
    state,
    weights: readSafetensors(join(folder, WEIGHTS)),
    arrays: resuming ? readSafetensors(join(folder, TRAINING)) : undefined,
  }
}

/** Writes aside and renames, so that a crash leaves no half checkpoint. */
export function writeCheckpoint(
  parent: string,
  step: number,
  merit: number | undefined,
  { weights, info, arrays = {}, state }: Checkpoint,
): void {
  const broken = Object.entries(weights).find(([, { data }]) => !data.every(Number.isFinite))
  if (broken)
    throw new Failure(`The weights of ${broken[0]} became NaN by step ${step}. Train again with a lower learning rate.`)
  const folder = join(parent, `step-${step}`)
  const aside = join(parent, ASIDE)
  const manifest = { format: FORMAT_VERSION, step, merit, info, state, writtenIn: folder }
  writing(folder, () => {
    rmSync(aside, { recursive: true, force: true })
    mkdirSync(aside)
    try {
      writeSafetensors(join(aside, WEIGHTS), weights)
      writeSafetensors(join(aside, TRAINING), arrays)
      writeWhole(join(aside, MANIFEST), JSON.stringify(manifest))
      // A damaged one is passed over, so its step comes round again.
      if (!readManifest(folder)) rmSync(folder, { recursive: true, force: true })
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

/** Nothing, when it is damaged or the run has just removed it. */
function readManifest(folder: string): Saved | undefined {
  const file = join(folder, MANIFEST)
  const manifest = readObject<Saved & { format: number; writtenIn?: string }>(file)
  refuseNewerFormat(file, manifest?.format)
  if (typeof manifest?.step !== 'number') return undefined
  const { step, merit, info, state, writtenIn } = manifest
  return { folder, step, merit, info: relocate(info, writtenIn, folder), state }
}
