import { execFile } from 'node:child_process'
import { readdirSync, readFileSync, truncateSync, writeFileSync } from 'node:fs'
import { totalmem } from 'node:os'
import { join } from 'node:path'
import { expect, test, vi } from 'vitest'
import { fakeGpus, IDLE_GPU } from '../runs/support.ts'
import { launch, reins, temporaryFolder, tinyModel } from '../support/cli.ts'
import { REINS } from '../support/terminal.ts'

/** A trainer that takes a megabyte for each character of the step's row, and hoards as it is told at step 3. */
const GREEDY = `
import { appendFileSync, writeFileSync } from 'node:fs'
import { z } from 'zod'
const options = z.object({ maxLength: z.int().default(512), hoard: z.string().default(''), smi: z.string().default('') })
const hoards = { buffers: () => new Uint8Array(2 ** 27), heap: () => Array.from({ length: 1e5 }, Math.random) }
async function* train({ options: { hoard, smi }, steps = 1000, rows }) {
  const all = await rows('train')
  appendFileSync('pids', process.pid + '\\n')
  if (smi) writeFileSync(smi, '0, GPU-0f0, 90, 3076, 81559, 300\\n')
  for (let step = 1; step <= steps; step++) {
    Buffer.alloc(all[(step - 1) % all.length].prompt[0].content.length * 1e6, 1)
    await new Promise((resolve) => setTimeout(resolve, 250))
    for (const kept = []; hoard && step === 3; ) kept.push(hoards[hoard]())
    yield { step, total: steps, metrics: { loss: 1 }, checkpoint: () => ({ weights: {}, info: null }) }
  }
}
export default { name: 'greedy', trainers: [{ name: 'greedy', uses: ['model', 'data'], options, train }] }
`
const TRAIN = ['train', 'greedy', '--data', 'rows.jsonl']

function project() {
  const short = Array.from({ length: 200 }, (_, index) => `q${index}`)
  const long = Array.from({ length: 5 }, (_, index) => `${index}`.repeat(300))
  const cwd = temporaryFolder({
    'greedy.mjs': GREEDY,
    'plugins.config.json': JSON.stringify({ plugins: ['./greedy.mjs'], defaultModel: tinyModel() }),
    'rows.jsonl': [...short, ...long].map((prompt) => JSON.stringify({ prompt })).join('\n'),
  })
  return { cwd, env: { TMPDIR: temporaryFolder() } }
}

/** Runs the command with a gigabyte of memory for each of its processes. */
function limited(args: string[], cwd: string, env = {}): Promise<{ code?: unknown; stdout: string }> {
  const line = [`--data=${2 ** 30}`, '--core=0', ...REINS, ...args]
  return new Promise((resolve) =>
    execFile('prlimit', line, { cwd, env: { ...process.env, ...env } }, (error, stdout) =>
      resolve({ code: error?.code, stdout }),
    ),
  )
}

test('a dry run finds the pace, the peak of the longest rows and the rise on the GPU, and leaves nothing', async () => {
  const place = project()
  fakeGpus(IDLE_GPU)
  const smi = join(String(process.env.PATH).split(':')[0], 'rows')
  const { json } = await reins([...TRAIN, '--dry-run', '--gpus', '0', '--set', `smi=${smi}`, '--json'], place)
  vi.unstubAllEnvs()
  expect(json).toMatchObject({ fits: true, time: { total: 1000, isWhole: false } })
  expect(json.memory).toMatchObject({ longestRows: 8, gpus: [{ index: 0, peakBytes: 3 * 2 ** 30 }] })
  expect(json.memory.peakBytes).toBeGreaterThan(300e6)
  expect(json.time.seconds).toBeGreaterThan(250)
  expect(json.time.seconds).toBeLessThan(500)
  expect(readdirSync(place.cwd)).not.toContain('.reins')
  expect(readdirSync(place.env.TMPDIR).filter((name) => name.startsWith('reins'))).toEqual([])
})

test('a dry run that is killed takes its trainer with it', async () => {
  const place = project()
  const { child } = launch([...TRAIN, '--dry-run'], place)
  const pid = await vi.waitFor(() => Number.parseInt(readFileSync(join(place.cwd, 'pids'), 'utf8'), 10), 60_000)
  child.kill('SIGKILL')
  const isGone = () => !readdirSync('/proc').includes(String(pid)) || readFileSync(`/proc/${pid}/cmdline`).length === 0
  await vi.waitUntil(isGone, 30_000)
})

test('weights that cannot fit are refused by their size', async () => {
  const config = { ...JSON.parse(readFileSync(join(tinyModel(), 'config.json'), 'utf8')), dtype: 'bfloat16' }
  const huge = temporaryFolder({ 'config.json': JSON.stringify(config) })
  // The file is one hole, which takes no room on the disk and would fail to load.
  writeFileSync(join(huge, 'model.safetensors'), '')
  truncateSync(join(huge, 'model.safetensors'), Math.round(totalmem() * 0.6))
  const { code, stdout } = await reins([...TRAIN, '--model', huge, '--dry-run'], project())
  expect([code, stdout]).toEqual([
    1,
    expect.stringContaining(`weights alone take ${(totalmem() * 1.2e-9).toFixed(1)} GB`),
  ])
})

test("under a limit, a dry run foretells the shortage, and the run ends with the trainer's options and its checkpoint", async () => {
  const { cwd } = project()
  const advice = 'It ran out of memory. Try --set maxLength=256, --precision int8, a smaller model or more free memory.'
  const hoarding = [...TRAIN, '--set', 'hoard=buffers']
  expect(await limited([...hoarding, '--dry-run'], cwd)).toEqual({ code: 1, stdout: expect.stringContaining(advice) })
  const { code, stdout } = await limited(hoarding, cwd)
  expect(code).toBe(1)
  expect(stdout).toContain(`Array buffer allocation failed\n${advice} Its last checkpoint is of step 1`)
})

test('a worker whose heap fills dies without a word of its own, and its log tells why', async () => {
  const env = { NODE_OPTIONS: '--max-old-space-size=100' }
  const { stdout } = await limited([...TRAIN, '--set', 'hoard=heap', '--json'], project().cwd, env)
  expect(JSON.parse(stdout)).toMatchObject({ status: 'lost', advice: expect.stringMatching(/^Node's heap .* step 1/) })
})
