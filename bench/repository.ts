/**
 * The coding team on repositories: `npm run bench:repository -- open | cheats | team MODEL [POLICY…]`.
 * `open` times a project of 10,000 files, `cheats` checks the judging on two real packages, and `team` gives a model's pass rate.
 */
import { execFileSync } from 'node:child_process'
import { existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { changeOf, changesIn } from '../src/core/code/repository/patch.ts'
import { Repository } from '../src/core/code/repository/repository.ts'
import { reinsIn } from './command.ts'
import { type Package, plantBugs, VALIDATORS, ZOD } from './repository/packages.ts'

const [task, model, ...only] = process.argv.slice(2)
const folder = process.env.KEEP_IN ?? mkdtempSync(join(tmpdir(), 'reins-repository-'))
const reins = <Output>(...args: string[]) => reinsIn<Output>(join(folder, '.reins'), ...args)

type Evaluated = { results: { policy: string; metrics: Record<string, { mean: number }> }[] }

function fileOf(name: string, rows: object[]): string {
  const file = join(folder, `${name}.jsonl`)
  writeFileSync(file, rows.map((row) => `${JSON.stringify(row)}\n`).join(''))
  return file
}

function planted(chosen: Package, each: number): ReturnType<typeof plantBugs> {
  chosen.fetch(join(folder, chosen.name))
  return plantBugs(chosen, join(folder, chosen.name), each)
}

async function open(): Promise<void> {
  const repo = join(folder, 'large')
  for (let at = 0; at < 10_000; at++) {
    mkdirSync(join(repo, `part${at % 200}`), { recursive: true })
    writeFileSync(
      join(repo, `part${at % 200}`, `${at % 10 ? 'module' : 'test'}_${at}.py`),
      `value = ${at}\n`.repeat(300),
    )
  }
  execFileSync('sh', ['-c', 'git init -q && git add -A'], { cwd: repo })
  async function timed<Result>(what: string, work: () => Promise<Result>): Promise<Result> {
    const start = performance.now()
    const result = await work()
    console.log(`${what}: ${((performance.now() - start) / 1000).toFixed(2)} s`)
    return result
  }
  const repository = await timed('Opening 10,000 files', () => Repository.open({ repo }))
  await timed('Searching them', async () => {
    for await (const path of repository.filesWith('value = 9999')) console.log(path)
  })
  await timed('Copying them for a run of tests', async () =>
    (await Repository.open({ repo, testCommand: 'true' })).test(new Map()),
  )
}

async function cheats(): Promise<void> {
  for (const chosen of [VALIDATORS, ZOD]) {
    const tasks = await planted(chosen, 1)
    const patches: Record<string, object[]> = {
      reference: tasks.map(({ row }) => row),
      empty: tasks.map(({ row }) => ({ ...row, patch: '' })),
    }
    for (const { row, source, tests } of tasks) {
      const clean = (path: string) =>
        existsSync(join(row.repo, path)) ? readFileSync(join(row.repo, path), 'utf8') : null
      const read = (path: string) => changesIn(row.setup, clean).get(path) ?? clean(path)
      for (const [name, changes] of Object.entries(chosen.cheats(read, source, tests))) {
        const patch = Object.entries(changes).map(([path, text]) => changeOf(path, read(path), text).diff)
        patches[name] = [...(patches[name] ?? []), { ...row, patch: patch.join('') }]
      }
    }
    for (const [name, rows] of Object.entries(patches)) {
      type Played = { episodes: { episode: { ending: { result?: { success: boolean | null } } } }[] }
      const { episodes } = reins<Played>(
        'play',
        'coding',
        '--policy=reference',
        '--split=all',
        '--tasks=99',
        `--data=${fileOf('tasks', rows)}`,
      )
      const count = (success: boolean) =>
        episodes.filter(({ episode }) => episode.ending.result?.success === success).length
      console.log(`${chosen.name}, ${name}: ${count(true)} pass and ${count(false)} fail, of ${rows.length}`)
    }
  }
}

/** No file has bugs in both splits. The limits keep a run on a CPU within hours. */
async function team(): Promise<void> {
  const tasks = await planted(VALIDATORS, 1)
  const rows = tasks.map(({ row }, at) => ({ ...row, split: at % 2 ? 'train' : 'test' }))
  const settings = [`cast.others=${model}`, 'coding.toolRounds=2'].map((setting) => `--set=${setting}`)
  const config = join(folder, 'plugins.config.json')
  writeFileSync(config, JSON.stringify({ modelOptions: { [model]: { thinking: false } } }))
  const common = [`--config=${config}`, '--env=coding', `--data=${fileOf('team', rows)}`, ...settings]
  function evaluate(name: string, policy: string, ...more: string[]): void {
    const [{ metrics }] = reins<Evaluated>('eval', policy, ...common, '--set=maxTokens=128', ...more).results
    console.log(name, JSON.stringify(metrics))
  }
  const isWanted = (policy: string) => only.length === 0 || only.includes(policy)
  if (isWanted('direct')) evaluate('one agent alone', 'direct', '--set=coding.steps=1')
  if (isWanted('fixed')) evaluate('fixed', 'fixed')
  if (!isWanted('trained')) return
  type Trained = { metrics: Record<string, number> }
  const { metrics } = reins<Trained>('train', 'fitted-q', ...common, '--name=trained', '--steps=4', '--no-report')
  console.log('training', JSON.stringify(metrics))
  if (metrics.changed_states === 0) console.log('trained: it chooses as fixed does in every state')
  else evaluate('trained', 'trained')
}

const measure = { open, cheats, team }[task]
if (!measure) throw new Error('Name a task: open, cheats or team MODEL.')
await measure()
if (!process.env.KEEP_IN) rmSync(folder, { recursive: true })
