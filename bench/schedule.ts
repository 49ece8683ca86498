/**
 * Trains the scheduler with its defaults, and compares it with the baselines on unseen conferences of three sizes:
 * npm run bench:schedule. With `-- tune`, it tries other settings of the baselines on training conferences instead.
 */
import { execFileSync } from 'node:child_process'
import { mkdtempSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { EvaluationSetup } from '../src/core/app/playing/setup.ts'
import { openWorkbench } from '../src/core/app/workbench.ts'
import { packagePath } from '../src/core/base/package.ts'
import { mean, meanInterval } from '../src/core/base/statistics.ts'
import type { Baseline, Policy, Split } from '../src/core/contracts/index.ts'
import { builtIns } from '../src/plugins/built-in.ts'
import {
  byCarefulChance,
  byGain,
  byLot,
  greedy,
  matching,
  TUNED,
} from '../src/plugins/environments/schedule/baselines.ts'
import { offerBehind, REST } from '../src/plugins/environments/schedule/offer.ts'
import type { Scores } from '../src/plugins/shared/conference/simulator.ts'
import { table } from '../src/ui/text/lines.ts'

const SEEDS = ['0', '1', '2']
const TRAINERS = process.env.TRAINERS?.split(',') ?? ['match-values', 'ppo']
const SIZES = [
  { attendees: 24, tasks: 2000 },
  { attendees: 100, tasks: 20 },
  { attendees: 500, tasks: 4 },
]
const PARTS = ['score', 'satisfaction', 'success_rate', 'burnout', 'coverage'] as const

const root = mkdtempSync(join(tmpdir(), 'reins-bench-'))
const workbench = await openWorkbench({ workspace: root }, builtIns)

const named = (name: string, baseline: Baseline): Policy => ({ name, ...baseline({ id: '', prompt: '' }, {}) })

/** What the environment's order of turns is worth with no learning: greedy's test, put to the first partner listed. */
const inTurn: Policy = {
  name: 'first-listed',
  act({ observation }) {
    const { floor, who, listed } = offerBehind(observation)
    return [byCarefulChance(TUNED.leastChance)(floor, [who, listed[0]]) > 0 ? 0 : REST]
  },
}

async function compare(policies: (string | Policy)[], split: Split, { attendees, tasks }: (typeof SIZES)[number]) {
  const settings = { 'schedule.attendees': attendees }
  const setup = await EvaluationSetup.open(workbench, { environment: 'schedule', split, tasks, settings })
  const rows = [['policy', ...PARTS, 'score - matching (95%)', 'CPU s each']]
  let reference: Scores[] | undefined
  for (const policy of ['matching', ...policies]) {
    const before = process.cpuUsage()
    const episodes = (await setup.play(policy)).flat()
    const { user, system } = process.cpuUsage(before)
    const scores = episodes.map(({ ending }) => {
      if (ending.status !== 'done') throw new Error(JSON.stringify(ending))
      return ending.result as Scores
    })
    const first = reference ?? scores
    const gap = meanInterval(scores.map(({ score }, task) => score - first[task].score))
    reference = first
    rows.push([
      typeof policy === 'string' ? policy : policy.name,
      ...PARTS.map((part) => mean(scores.map((each) => each[part])).toFixed(4)),
      `${gap.mean.toFixed(4)} [${gap.low.toFixed(4)}, ${gap.high.toFixed(4)}]`,
      ((user + system) / 1e6 / tasks).toFixed(2),
    ])
  }
  console.log(`${tasks} ${split} conferences of ${attendees}\n${table(rows)}\n`)
}

if (process.argv.includes('tune')) {
  const weights = [
    ...[0.6, 0.7, 0.75, 0.8, 0.85].map((least) => [`chance > ${least}`, byCarefulChance(least)] as const),
    ...[-0.02, 0, 0.02].map((least) => [`gain > ${least}`, byGain(least)] as const),
  ]
  const rules = [
    ...weights.map(([name, weight]) => named(`greedy, ${name}`, greedy(weight))),
    ...weights.map(([name, weight]) => named(`matching, ${name}`, matching(weight))),
    ...[0.3, 0.4, 0.5, 0.6, 1].map((share) => named(`random, ${share}`, byLot(share))),
  ]
  await compare(rules, 'train', SIZES[0])
} else {
  for (const trainer of TRAINERS)
    for (const seed of SEEDS) {
      const args = ['train', trainer, '--env=schedule', `--seed=${seed}`, `--name=${trainer}-${seed}`, '--no-report']
      execFileSync(process.execPath, [packagePath('dist', 'reins.js'), ...args, '--workspace', root], {
        stdio: 'ignore',
      })
    }
  const trained = TRAINERS.flatMap((trainer) => SEEDS.map((seed) => `${trainer}-${seed}`))
  for (const size of SIZES)
    await compare(
      [...trained, 'greedy', 'greedy-gain', inTurn, 'random', 'greedy-plain', 'matching-plain'],
      'test',
      size,
    )
}
rmSync(root, { recursive: true })
