/** The lines of a run's event log. */
import type { Activity } from '../../base/activity.ts'
import { type Spend, spendSchema } from '../spend.ts'

export type RunEvent =
  | { type: 'queued'; pid: number; host: string; born?: string; since: number }
  | ({ type: 'start'; step: number; pid: number; host: string; born?: string } & Allocation)
  | ({ type: 'energy' } & EnergyUse)
  | { type: 'progress'; step: number; total: number; metrics: Record<string, number> }
  | { type: 'spent'; spend: Spend }
  | { type: 'capped'; cap: number }
  | { type: 'note'; text: string }
  /** What it is doing before its first step, or after its last. */
  | ({ type: 'stage' } & Activity)
  | { type: 'diagnoses'; step: number; diagnoses: Diagnosis[] }
  | { type: 'checkpoint'; step: number }
  /** The report has been written, or added to. */
  | { type: 'report' }
  /** `step` is there if the steps after it were given up. */
  | { type: 'end'; status: 'done' | 'stopped' | 'failed'; error?: string; step?: number }

const isNumber = Number.isFinite

/** Whether a line has what its type needs. It is written out, since a log can have millions of lines. */
export function isEvent(line: object): boolean {
  const event = line as RunEvent
  switch (event.type) {
    case 'progress':
      return isNumber(event.step) && isNumber(event.total) && event.metrics instanceof Object
    case 'queued':
      return isNumber(event.pid) && isNumber(event.since)
    case 'start':
      return isNumber(event.pid) && isNumber(event.step)
    case 'energy':
      return event.joules instanceof Object && event.rates instanceof Object
    case 'spent':
      return spendSchema.safeParse(event.spend).success
    case 'note':
    case 'stage':
      return typeof event.text === 'string'
    case 'diagnoses':
      return Array.isArray(event.diagnoses)
    case 'end':
      return ['done', 'stopped', 'failed'].includes(event.status)
    default:
      // A later release may add a type without raising the format.
      return typeof event.type === 'string'
  }
}

/** Something that is wrong with a run, in plain words. */
export interface Diagnosis {
  kind: 'length' | 'held-out' | 'kl' | 'collapse' | 'no-signal' | 'no-learning' | 'no-step'
  title: string
  /** The numbers that it rests on. */
  evidence: string
  /** What to try. */
  advice: string
  /** The step at which it was raised. */
  since: number
}

/** The assumptions behind the figures for energy and CO2. */
export interface Rates {
  /** The grid's CO2 for each kilowatt-hour. */
  gramsPerKwh: number
  /** What a busy core and a GPU are taken to draw, where nothing measures them. */
  wattsPerCore: number
  wattsPerGpu: number
}

/** Joules, by where the figure came from. */
export type Joules = Partial<Record<'rapl' | 'nvidia-smi' | 'cpu-time' | 'gpu-time', number>>

/** What was used over some time. Uses add up, across resumes and across runs. */
export interface EnergyUse {
  joules: Joules
  grams: number
  /** The latest that applied. */
  rates: Rates
}

/** What a worker is given. */
export interface Allocation {
  threads?: number
  gpus?: number[]
}
