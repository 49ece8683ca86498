/** All that decides how a run trains, as one flat list, and where runs differ in it. */
import { dataText } from '../../../data/names.ts'
import type { RunSpec } from '../../../store/runs/spec.ts'

export interface Difference {
  option: string
  /** One for each run, in order; `null` where a run has no such option. */
  values: unknown[]
}

const HASH_LENGTH = 8

export function settingsOf(spec: RunSpec): Record<string, unknown> {
  const { trainer, backend, model, data, fingerprint, environment, role, rewards = [], steps, seed, engine } = spec
  const all = {
    trainer,
    backend,
    model: model?.name,
    modelCheckpoint: model?.version,
    modelRevision: model?.revision?.slice(0, HASH_LENGTH),
    data: dataText(data),
    // The same name, and above all `feedback`, can stand for other rows by the next run.
    dataHash: dataText(fingerprint, (hash) => hash.slice(0, HASH_LENGTH)),
    split: spec.whole ? 'all' : spec.split,
    replayed: spec.replay ? spec.replay.rows : undefined,
    environment,
    role,
    rewards: rewards.length > 0 ? rewards.join(' ') : undefined,
    steps,
    seed,
    engine: backend ? undefined : engine,
    precision: model?.precision,
    ...spec.options,
    ...spec.settings,
  }
  return Object.fromEntries(Object.entries(all).filter(([, value]) => value !== undefined))
}

export function compareSettings(specs: RunSpec[]): { differences: Difference[]; same: number } {
  const settings = specs.map(settingsOf)
  const rows = [...new Set(settings.flatMap(Object.keys))].map((option) => ({
    option,
    values: settings.map((each) => each[option] ?? null),
  }))
  const differences = rows.filter(({ values }) => new Set(values.map((value) => JSON.stringify(value))).size > 1)
  return { differences, same: rows.length - differences.length }
}
