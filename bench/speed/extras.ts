/** Figures that are not a plain race. Where there is a limit to stay under, it stands in the peer's place. */
import { existsSync, readdirSync, readFileSync } from 'node:fs'
import { sum } from '../../src/core/base/statistics.ts'
import { isGpuEngine } from '../../src/core/compute/setup/gpus.ts'
import { openRepository } from '../../src/core/hub/repository.ts'
import { loadTokenizer } from '../../src/core/models/weights/network.ts'
import { Encoder } from '../../src/core/train/examples.ts'
import { type Case, type Entry, insist, median, pairOf, type Run, race, repeatsOf, scaled, told } from './case.ts'
import { LARGE_MODEL, modelFolder, randomModel } from './model.ts'
import { nodeScript, peerScript, reins, scratch, writeRows } from './sides.ts'
import { type Comparison, comparisons, isTrainedOn, longComparisons } from './text.ts'
import { sft, sftJob, sftSteps, sidesOf } from './training.ts'

/** Reins stays in fp32, and TRL uses mixed precision. */
export function inBf16<Outcome>(enter: Entry<Outcome>): Case {
  return async (bench, name) => {
    const hasBf16 = existsSync('/proc/cpuinfo') && /bf16/.test(readFileSync('/proc/cpuinfo', 'utf8'))
    if (hasBf16 || isGpuEngine(bench.engine))
      return race(enter)({ ...bench, peer: { bf16: true, ...bench.peer } }, name)
    console.error(`${name}: skipped, since this CPU reports no bf16 instructions.`)
    return []
  }
}

/** The arithmetic that the sft case's steady steps need, over their time, as a share of the fastest matmul's rate. */
export const matmulShare: Case = async (bench, name) => {
  const { task } = await sidesOf(bench, sftJob(sftSteps(bench)))
  const steady = { ...task, order: task.order.slice(1) }
  const { flops, ...python } = await peerScript<Record<'peak' | 'flops', number>>(bench, 'arithmetic.py', steady)
  const engine = await nodeScript<{ peak: number }>(bench, 'peak.reins.ts', { engine: bench.engine })
  const peak = Math.max(python.peak, engine.peak)
  const [{ step, against }] = await race(sft)(bench, name)
  const share = (milliseconds?: number | null) => (milliseconds ? (100 * flops) / (milliseconds / 1000) / peak : null)
  const giga = (count: number) => (count / 1e9).toFixed(0)
  const job = `${giga(flops)} GFLOP a step. The peak is ${giga(engine.peak)} GFLOPS on ${bench.engine}, and ${giga(python.peak)} in Python`
  console.error(`  ${job}`)
  const [ours, peer] = [share(step?.ours), share(step?.peer)]
  return [{ name, ours, peer, ratio: step?.ratio ?? null, unit: '% of peak', against, job }]
}

const TIMES = 10

export const scaling: Case = async (bench, name) => {
  const steps = scaled(bench, 4, 1)
  const jobs = [sftJob(steps), sftJob(TIMES * steps)]
  const job = `one epoch of sft on ${jobs[0].rows.length} rows and on ${jobs[1].rows.length}`
  console.error(`${name}: ${job}`)
  const [small, large] = [await sidesOf(bench, jobs[0]), await sidesOf(bench, jobs[1])]
  const runs: Run[][] = []
  for (const _ of repeatsOf(bench)) runs.push([told('few', await small.ours()), told('many', await large.ours())])
  const growth = (what: string, key: 'seconds' | 'peakBytes') => ({
    name: `${name}/${what}`,
    ...pairOf(median(runs.map(([few, many]) => many[key] / few[key])), TIMES),
    unit: 'times as much',
    against: 'growth of the rows',
    job,
  })
  return [growth('time', 'seconds'), growth('memory', 'peakBytes')]
}

const MOST_GB = 12

/** Cuts a pair to the limit: half for the prompt, and half for each reply. It stays in the train split. */
function filling({ prompt, chosen, rejected }: Comparison, encoder: Encoder): Comparison {
  const lengthOf = (asked: string, content: string) =>
    encoder.explain({ prompt: [{ role: 'user', content: asked }], completion: [{ role: 'assistant', content }] })
      .sides[0][0].tokens.length
  function longest(text: string, fits: (start: string) => boolean): string {
    let end = text.length
    while (!fits(text.slice(0, end))) end -= 4
    return text.slice(0, end)
  }
  const { tokens } = encoder.limit
  const asked = longest(prompt, (start) => isTrainedOn({ prompt: start }) && lengthOf(start, '') <= tokens / 2)
  const reply = (text: string) => longest(text, (start) => lengthOf(asked, start) <= tokens)
  return { prompt: asked, chosen: reply(chosen), rejected: reply(rejected) }
}

export const dpoLong: Case = async (bench, name) => {
  const [batchSize, maxLength, steps] = [scaled(bench, 4, 1), 1024, scaled(bench, 2, 1)]
  const job = `${steps} steps of ${batchSize} pairs of ${maxLength} tokens, on random weights in Qwen2.5-0.5B's shape`
  console.error(`${name}: ${job}`)
  const model = randomModel(bench, 'qwen2.5-0.5b')
  const encoder = Encoder.of(
    { options: { template: true } },
    { tokenizer: await loadTokenizer(await openRepository(model), {}), architecture: { maxTokens: maxLength } },
    2,
  )
  const rows = longComparisons(batchSize * steps).map((row) => filling(row, encoder))
  const options = { batchSize, maxLength }
  const { ours } = await sidesOf({ ...bench, model }, { trainer: 'dpo', rows, size: batchSize, steps, options })
  const run = told('Reins', await ours())
  insist(!readFileSync(run.folder.events, 'utf8').includes('Left out'), 'a pair was left out.')
  return [{ name, ...pairOf(run.peakBytes / 1e9, MOST_GB), unit: 'peak GB', against: 'the limit', job }]
}

/** Resident size would count mapped weights again for each graph that reads them, so this is the proportional size. */
function bytesOfProcessesIn(workspace: string): number {
  const kilobytes = readdirSync('/proc').map((pid) => {
    try {
      if (!readFileSync(`/proc/${pid}/cmdline`, 'utf8').includes(workspace)) return 0
      return Number(/^Pss: +(\d+)/m.exec(readFileSync(`/proc/${pid}/smaps_rollup`, 'utf8'))?.[1])
    } catch {
      return 0
    }
  })
  return 1024 * sum(kilobytes)
}

export const dpoInInt8: Case = async (bench, name) => {
  const job = 'two steps on the larger model with default options, and the report'
  const [model, data, workspace] = [await modelFolder(LARGE_MODEL), writeRows(bench, comparisons(8)), scratch(bench)]
  let peak = 0
  const gauge = setInterval(() => (peak = Math.max(peak, bytesOfProcessesIn(workspace))), 500)
  const line = ['train', 'dpo', '--model', model, '--data', data, '--steps', '2', '--precision', 'int8']
  await reins(bench, workspace, line).finally(() => clearInterval(gauge))
  return [{ name, ...pairOf(peak / 1e9, 6), unit: 'peak GB', against: 'the limit', job }]
}
