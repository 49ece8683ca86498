/** Decides which of a run's sources are trained on whole, with no rows set aside by the hash. */
import { UserError } from '../../../base/errors.ts'
import { sum } from '../../../base/statistics.ts'
import type { Trainer } from '../../../contracts/index.ts'
import { dataText, FEEDBACK, partsOf } from '../../../data/names.ts'
import { paced } from '../../../data/pace.ts'
import type { RunSpec } from '../../../store/runs/spec.ts'
import { outlinesIn } from '../job/mix.ts'
import { isOfRole } from '../job/rows.ts'
import { datasetOf, type Part } from './sources.ts'

/** With fewer rows, each one teaches something, and a tenth of them would measure nothing. */
export const FEW_ROWS = 100

/** `held` rows were set aside by their source, and the `free` ones were not, though the hash would take `hashed`. */
type Counts = { name: string; free: number; held: number; hashed: number }

export async function chooseWhole(
  trainer: Trainer,
  spec: RunSpec,
  parts: Part[],
): Promise<{ whole?: string[]; note?: string }> {
  const { split } = spec
  if (split && parts.length === 0)
    throw new UserError('--split divides the rows of --data, and this run reads none. Leave it out.')
  const dataset = datasetOf(trainer, spec)
  if (split === 'train' || (!split && (!dataset || dataset.needsHeldOut))) return {}

  const names = partsOf(spec.data)
  const counts = await Promise.all(parts.map((part, at) => countsIn(spec, names[at], part)))
  const small = counts.filter(({ free }) => free < FEW_ROWS)
  // A small source beside a large one needs to spare nothing either, if the large one has rows to hold out.
  const isSpared = counts.some(({ name, free }) => name !== FEEDBACK && free >= FEW_ROWS)
  const chosen = split === 'all' ? counts : isSpared || sum(counts.map(({ free }) => free)) < FEW_ROWS ? small : []
  const [free, held] = [sum(chosen.map(({ free }) => free)), sum(chosen.map(({ held }) => held))]
  if (free === 0) return {}

  const whole = chosen.map(({ name }) => name)
  const of = dataText(whole)
  const what =
    held > 0
      ? `Trains on ${free} of the ${free + held} rows of ${of}: all but those that were set aside for measuring.`
      : `Trains on ${free === 1 ? 'the one row' : `all ${free} rows`} of ${of}, and holds none out.`
  const isHashed = !split && chosen.some(({ hashed, free }) => hashed > 0 && hashed < free)
  return { whole, note: isHashed ? `${what} --split train would hold some out.` : what }
}

/** Only rows outside the train split have to be read, and in a large source that keeps its hold-out, none does. */
async function countsIn(spec: RunSpec, name: string, { rows }: Part): Promise<Counts> {
  const all = outlinesIn(rows).filter(({ traits }) => isOfRole(spec, traits))
  const others = all.filter(({ traits }) => traits.split !== 'train')
  let held = 0
  if (spec.split === 'all' || all.length - others.length < FEW_ROWS)
    await paced(others, (outline) => (held += Number(outline.read().isHeldOut ?? false)))
  return { name, free: all.length - held, held, hashed: others.length - held }
}
