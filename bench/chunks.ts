/**
 * Five-fold cross-validation of chunk selection, with default options. Prints Markdown tables.
 *   REINS_TEST_DATA=FOLDER npm run bench:chunks     HotpotQA and XQuAD
 *   npm run bench:chunks -- FILE...                 any other questions with documents
 *   npm run bench:chunks -- manuals                 model-labelled questions on five packages' manuals
 *   npm run bench:chunks -- speed                   indexing, and a warm select over 10,000 chunks
 *
 * The linear ranker is fitted on the trainers' folds. A lead is the paired difference in evidence_f1 of `selector` over
 * a row. An XQuAD question is searched within its own article. TRAINERS=selector,ppo runs only those.
 */
import { mkdtempSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { basename, join } from 'node:path'
import { openWorkbench } from '../src/core/app/workbench.ts'
import { meanInterval } from '../src/core/base/statistics.ts'
import { loadRows } from '../src/core/data/catalog.ts'
import { builtIns } from '../src/plugins/built-in.ts'
import { bestK, Experiment, FOLDS, gains, METRICS, type Scores } from './chunks/folds.ts'
import { fitRanker } from './chunks/linear-ranker.ts'
import { importManuals } from './chunks/manuals.ts'
import { measureSpeed } from './chunks/speed.ts'

const TRAINERS = process.env.TRAINERS?.split(',') ?? ['selector', 'ppo', 'recurrent-ppo', 'ddpg', 'sac']
/** The features and the trainers' options were chosen on this many of each file's first questions. */
const DEVELOPED_ON = { 'hotpotqa/hotpotqa_100.json': 50, 'xquad/xquad.en.json': 224 }

async function compare(experiment: Experiment, trainers: string[]): Promise<Record<string, Scores>> {
  const scores: Record<string, Scores> = {}
  for (const name of ['bm25', 'dense', 'rerank']) {
    const best = await bestK((k) => experiment.score(name, { 'chunks.k': k }))
    scores[`\`${name}\`, k = ${best.k}`] = best.scores
  }
  scores['`hybrid`'] = await experiment.score('hybrid')

  const rankers = await Promise.all(FOLDS.map((fold) => fitRanker(experiment, { 'chunks.fold': fold })))
  const linear = await bestK((k) => experiment.crossValidate(async (fold) => rankers[fold['chunks.fold'] - 1](k)))
  scores[`linear ranker, k = ${linear.k}`] = linear.scores

  for (const name of trainers) {
    const before = process.cpuUsage()
    scores[`\`${name}\``] = await experiment.crossValidate((fold) => experiment.train(name, fold))
    console.error(`${name}: ${(process.cpuUsage(before).user / 1e6).toFixed(0)} s of CPU for the five folds`)
  }
  return scores
}

function interval(values: number[], digits = 3): string {
  const { mean, low, high } = meanInterval(values)
  return `${mean.toFixed(digits)} [${low.toFixed(digits)}, ${high.toFixed(digits)}]`
}

function report(title: string, scores: Record<string, Scores>, questions: string[]): void {
  const part = (all: Scores): Scores => new Map([...all].filter(([question]) => questions.includes(question)))
  const best = part(scores['`selector`'] ?? scores['`hybrid`'])
  const rows = Object.entries(scores).map(([name, all]) => {
    const own = part(all)
    const of = (metric: string) => [...own.values()].map((values) => values[metric])
    const metrics = METRICS.map((metric) => interval(of(metric), metric === 'context_tokens' ? 0 : 3))
    return [name, ...metrics, interval(gains(best, own))]
  })
  const head = ['Policy', ...METRICS.map((metric) => `\`${metric}\``), 'Lead of `selector`']
  const lines = [head, head.map(() => '---'), ...rows].map((cells) => `| ${cells.join(' | ')} |`)
  console.log(`\n${title}, ${best.size} questions\n\n${lines.join('\n')}`)
}

const folder = process.env.REINS_TEST_DATA
const named = process.argv.slice(2)
const workspace = mkdtempSync(join(tmpdir(), 'reins-bench-'))
const workbench = await openWorkbench({ workspace, seed: Number(process.env.SEED ?? 0) }, builtIns)

async function measure(files: string[], trainers: string[]): Promise<void> {
  for (const file of files) {
    const rows = await loadRows(workbench.workspace, file)
    const questions = rows.map(({ prompt }) => prompt.at(-1)?.content ?? '')
    const compared = await compare(new Experiment(workbench, rows), trainers)
    report(basename(file), compared, questions)
    const used = Object.entries(DEVELOPED_ON).find(([name]) => file.endsWith(name))?.[1]
    if (used) report('Of those, not used in development', compared, questions.slice(used))
  }
}

if (named[0] === 'speed') await measureSpeed(workspace)
else if (named[0] === 'manuals') await measure(await importManuals(workbench.workspace, workspace), ['selector'])
else if (named.length > 0) await measure(named, TRAINERS)
else if (folder)
  await measure(
    Object.keys(DEVELOPED_ON).map((file) => join(folder, file)),
    TRAINERS,
  )
else throw new Error('Name a file of questions, or set REINS_TEST_DATA.')
rmSync(workspace, { recursive: true })
