/** What a case is, and how two sides' runs become its figures. */
export type Settings = Record<string, string | number | boolean>

export interface Bench {
  model: string
  engine: string
  seed: number
  threads: number
  repeats?: number
  scale: number
  only?: 'reins' | 'peer'
  unchecked?: boolean
  /** Overrides of the peer's settings. */
  peer: Settings
  /** For scratch files. It is deleted at the end. */
  folder: string
}

/** `ratio` is above 1 where Reins does better. A side that was not run is `null`. */
export type Pair = Record<'ours' | 'peer' | 'ratio', number | null>

export interface Figure extends Pair {
  name: string
  unit: string
  against: string
  step?: Pair & { unit: string }
  /** Peak resident memory in GB, summed over a side's processes. */
  memory?: Pair
  job?: string
  agreement?: string
}

export type Case = (bench: Bench, name: string) => Promise<Figure[]>

/** One side's run of a whole job. */
export interface Run {
  seconds: number
  peakBytes: number
  /** When it had done how many steps, in seconds on any clock. */
  marks: { step: number; at: number }[]
}

export interface Race<Outcome> {
  job: string
  against: string
  /** What a step is, and how many of them come before the steady ones. */
  step: { name: string; warm: number }
  ours(): Promise<Run & Outcome>
  peer(): Promise<Run & Outcome>
  /** Says how well the two agree, or throws if they did not do the same work. */
  check(ours: Outcome, peer: Outcome): string
}

export type Entry<Outcome> = (bench: Bench) => Promise<Race<Outcome>>

const REPEATS = 3
const PATIENCE_MS = 10 * 60_000

export function race<Outcome>(enter: Entry<Outcome>): Case {
  return async (bench, name) => {
    const { job, against, step, ours, peer, check } = await enter(bench)
    console.error(`${name}: ${job}`)
    const runs: Record<'ours' | 'peer', (Run & Outcome)[]> = { ours: [], peer: [] }
    let agreement: string | undefined
    for (const repeat of repeatsOf(bench)) {
      if (bench.only !== 'peer') runs.ours.push(told('Reins', await ours()))
      if (bench.only !== 'reins') runs.peer.push(told(against, await peer()))
      if (bench.only) continue
      try {
        agreement = check(runs.ours[repeat], runs.peer[repeat])
      } catch (error) {
        if (!bench.unchecked) throw error
        agreement = `NOT THE SAME: ${(error as Error).message}`
      }
      console.error(`  ${agreement}`)
    }
    const medians = (read: (run: Run) => number) => pairOf(median(runs.ours.map(read)), median(runs.peer.map(read)))
    const steady = { ...medians((run) => 1000 * steadySeconds(run, step.warm)), unit: `ms per ${step.name}` }
    const memory = medians(({ peakBytes }) => peakBytes / 1e9)
    return [
      { name, ...medians(({ seconds }) => seconds), unit: 'seconds', against, step: steady, memory, job, agreement },
    ]
  }
}

/** Counts the runs of a case. Unless their number was given, a slow machine makes fewer. */
export function* repeatsOf({ repeats }: Bench): Generator<number> {
  const deadline = repeats ? Infinity : Date.now() + PATIENCE_MS
  for (let repeat = 0; repeat < (repeats ?? REPEATS) && Date.now() < deadline; repeat++) yield repeat
}

export function told<Done extends Run>(side: string, run: Done): Done {
  console.error(`  ${side}: ${run.seconds.toFixed(1)} s, ${(run.peakBytes / 1e9).toFixed(2)} GB`)
  return run
}

/** A mean, since steps differ in length. Both sides take the same ones. */
function steadySeconds({ marks }: Run, warm: number): number {
  const [first, last] = [marks.find(({ step }) => step >= warm) ?? marks[0], marks[marks.length - 1]]
  return (last.at - first.at) / (last.step - first.step)
}

export function pairOf(ours: number | null, peer: number | null): Pair {
  return { ours, peer, ratio: ours === null || peer === null ? null : peer / ours }
}

export function median(values: number[]): number | null {
  const sorted = values.toSorted((a, b) => a - b)
  return sorted.length === 0 ? null : (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2
}

export function scaled({ scale }: Bench, usual: number, least: number): number {
  return Math.max(least, Math.round(usual * scale))
}

export function insist(holds: boolean, otherwise: string): void {
  if (!holds) throw new Error(otherwise)
}
