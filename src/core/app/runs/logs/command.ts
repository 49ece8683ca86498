import { namesIn } from '../../../data/names.ts'
import type { RunSpec } from '../../../store/runs/spec.ts'

/** The command line that trains such a run again, with every option as it had it. */
export function commandOf(spec: Omit<RunSpec, 'seed' | 'engine'> & Partial<RunSpec>): string {
  const { trainer, backend, model, data, environment, role, rewards, steps, seed, engine, options, settings } = spec
  const asText = (value: unknown) => (typeof value === 'string' ? value : JSON.stringify(value))
  const flags = [
    ...Object.entries({ backend, model: model?.name }),
    ...namesIn(data).map((name) => ['data', name]),
    ...Object.entries({ split: spec.split, env: environment, role, steps, seed, engine }),
    ['precision', model?.precision === 'fp32' ? spec.precision : (model?.precision ?? spec.precision)],
    ['max-cost', spec.maxCost],
    ...rewards.map((reward) => ['reward', reward]),
    ...Object.entries({ ...options, ...settings }).map(([key, value]) => ['set', `${key}=${asText(value)}`]),
  ]
  const words = flags.flatMap(([flag, value]) => (value === undefined ? [] : [`--${flag}`, String(value)]))
  return ['reins', 'train', trainer, ...words, ...(spec.replay === false ? ['--no-replay'] : [])].map(quoted).join(' ')
}

function quoted(word: string): string {
  return /^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`
}
