import { existsSync, mkdirSync, readdirSync, readFileSync, renameSync, rmSync } from 'node:fs'
import { join } from 'node:path'
import type { Checkpoint, Json } from '../contracts/index.ts'
import { Failure } from '../errors.ts'
import { readSafetensors, writeSafetensors } from '../models/safetensors.ts'
import { syncName, writeWhole, writing } from '../store/files.ts'
import { FORMAT_VERSION, refuseNewerFormat } from '../store/format.ts'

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
  writing(folder, () => {
    rmSync(aside, { recursive: true, force: true })
    mkdirSync(aside)
    writeSafetensors(join(aside, WEIGHTS), weights)
    writeSafetensors(join(aside, TRAINING), arrays)
    writeWhole(join(aside, MANIFEST), JSON.stringify({ format: FORMAT_VERSION, step, merit, info, state }))
    renameSync(aside, folder)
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

/** Nothing, when the run has just removed it. */
function readManifest(folder: string): Saved | undefined {
  const file = join(folder, MANIFEST)
  let manifest: Saved & { format: number }
  try {
    manifest = JSON.parse(readFileSync(file, 'utf8'))
  } catch {
    return undefined
  }
  refuseNewerFormat(file, manifest.format)
  return { ...manifest, folder }
}
