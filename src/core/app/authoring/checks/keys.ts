import { diffChars } from 'diff'

/** The keys that can be left out, and whose misspelling therefore goes unnoticed. */
const OPTIONAL = {
  environment: `options description interactive external rewards baselines suits metrics objective measures turnsToImitate simulator writeRows sessionBaseline exports dataOption maxTokens replies`,
  reward: 'options description pairwise calls aggregate explain',
  trainer:
    'options description backend numeric defaultData fits takesRole learnsFromSessions result check traits plays examples reward policy anyModel',
  step: 'selectionScore samples trainedOn measuredOn show',
  play: 'samples decoding onReward',
}

const RENAMED: Record<keyof typeof OPTIONAL, Record<string, string>> = {
  environment: { exemplary: 'turnsToImitate', fit: 'simulator.fit', examples: 'simulator.examples' },
  reward: { corpus: 'aggregate' },
  trainer: { live: 'the head of a datasetTrainer', encoder: 'the encoder of a datasetTrainer' },
  step: { merit: 'selectionScore', gather: 'an async checkpoint' },
  play: { onPaid: 'onReward' },
}

/** A plugin may have keys of its own, so only those that look meant for Reins are refused. */
export function demandKeys(kind: keyof typeof OPTIONAL, value: object): void {
  const known = OPTIONAL[kind].split(' ')
  for (const key of Object.keys(value).filter((each) => !known.includes(each))) {
    const near = known.find((real) => !(real in value) && diffChars(key, real, { ignoreCase: true, maxEditLength: 2 }))
    const meant = Object.hasOwn(RENAMED[kind], key) ? RENAMED[kind][key] : near
    if (meant) throw new Error(`Reins ignores the ${kind}'s "${key}". Use ${meant}.`)
  }
}
