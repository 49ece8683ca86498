/** A small policy as a folder of two files, which works with no workspace. */
import { existsSync } from 'node:fs'
import { join } from 'node:path'
import { z } from 'zod'
import { UserError } from '../../base/errors.ts'
import { readObject, writeWhole } from '../../base/files.ts'
import { resolvePath } from '../../base/paths.ts'
import type { Checkpoint, Json } from '../../contracts/index.ts'
import { readSafetensors, writeSafetensors } from '../../formats/safetensors.ts'

const [ABOUT, WEIGHTS] = ['policy.json', 'policy.safetensors']
const FORMAT = 1

const About = z.object({
  trainer: z.string(),
  environment: z.string(),
  settings: z.record(z.string(), z.unknown()),
  info: z.custom<Json>(),
})
export type About = z.infer<typeof About>

export function writeExported(folder: string, about: About, weights: Checkpoint['weights']): void {
  writeSafetensors(join(folder, WEIGHTS), weights)
  writeWhole(join(folder, ABOUT), `${JSON.stringify({ format: FORMAT, ...about }, null, 2)}\n`)
}

/** Nothing, unless the name is the path of such a folder. */
export function findExported(name: string): (About & { read(): Checkpoint }) | undefined {
  const folder = resolvePath(name)
  const file = join(folder, ABOUT)
  if (!existsSync(file)) return undefined
  const stored = readObject<{ format?: number }>(file)
  if (Number(stored?.format) > FORMAT) throw new UserError(`${name} was exported by a later Reins. Upgrade this one.`)
  const { data } = About.safeParse(stored)
  if (!data || !existsSync(join(folder, WEIGHTS))) throw new UserError(`${name} is damaged. Export the run again.`)
  return { ...data, read: () => ({ info: data.info, weights: readSafetensors(join(folder, WEIGHTS)) }) }
}
