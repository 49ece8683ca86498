import { execFile } from 'node:child_process'
import { chmodSync, existsSync, mkdtempSync, rmSync, statSync } from 'node:fs'
import { createServer } from 'node:net'
import { join } from 'node:path'
import { promisify } from 'node:util'
import { expect, onTestFinished, test, vi } from 'vitest'
import { fakeGpus, IDLE_GPU } from '../runs/support.ts'
import { beside, expectSameLoss, isAlive, SAMPLING, trlProject, UNEVEN } from './trl/support.ts'

const { train, begin, resume, reins, show, start, cwd, write, until, processesOf } = await trlProject()
const GRPO = 'grpo --backend trl --reward low --steps 1000'

test('a rank that is killed fails the run with its cause and leaves nothing, and the run resumes exactly', async () => {
  const settings = { ...UNEVEN, learningRate: 1e-4 }
  const { ended } = begin('killed', 'dpo --backend trl --steps 100', { ...settings, processes: 2 })
  await until('killed', ({ step }) => step >= 3)
  const processes = processesOf('killed')
  expect(processes.map(({ rank }) => rank).sort()).toEqual(['0', '1', undefined])
  process.kill(processes.find(({ rank }) => rank === '1').pid, 'SIGKILL')

  const error = expect.stringMatching(/^Rank 1 was killed by SIGKILL/)
  expect(await ended).toMatchObject({ code: 1, json: { status: 'failed', error } })
  expect(processes.filter(isAlive)).toEqual([])
  expect(existsSync(processes[0].args[2])).toBe(false)
  expectSameLoss(await resume('killed'), await train('native', 'dpo --steps 100', settings))
})

test('a run stops with a checkpoint, and its processes go with it even if it is killed', async () => {
  const { ended } = begin('stopped', GRPO, SAMPLING)
  await until('stopped', ({ step }) => step >= 2)
  const before = processesOf('stopped')
  await reins('runs', 'stop', 'stopped')
  const { status, step } = (await ended).json
  expect([status, before.length, before.filter(isAlive)]).toEqual(['stopped', 2, []])
  expect(existsSync(join(cwd, '.reins', 'runs', 'stopped', 'checkpoints', `step-${step}`))).toBe(true)

  await reins('runs', 'resume', 'stopped', '--detach')
  await until('stopped', (view) => view.step >= step + 2)
  const after = processesOf('stopped')
  process.kill(after[0].parent, 'SIGKILL')
  await vi.waitUntil(() => !after.some(isAlive), 30_000)
  expect(existsSync(after[0].args[2])).toBe(false)
  expect(show('stopped').status).toBe('lost')
})

/** Only root can act as another user. */
test.runIf(process.getuid() === 0)('another user of the box cannot reach the channel', async () => {
  // The tests' own temporary folder is private, which would hide a channel that was not.
  const shared = mkdtempSync('/tmp/reins-shared-')
  chmodSync(shared, 0o1777)
  const open = createServer((socket) => socket.end()).listen(join(shared, 'open'))
  write('hold')
  const { ended } = begin('private', GRPO, SAMPLING, { TMPDIR: shared })
  onTestFinished(async () => {
    rmSync(join(cwd, 'hold'))
    await reins('runs', 'stop', 'private')
    await ended
    open.close()
    rmSync(shared, { recursive: true })
  })
  await until('private', ({ notes }) => notes.length > 0)
  const folder = processesOf('private')[0].args[2]
  chmodSync(join(shared, 'open'), 0o777)

  const CONNECT = `process.setgroups([]); process.setgid(54321); process.setuid(54321)
    net.connect(process.argv[1], () => console.log('connected')).on('error', ({ code }) => console.log(code))`
  const asOther = async (path: string) => (await promisify(execFile)(process.execPath, ['-e', CONNECT, path])).stdout
  expect(await asOther(join(shared, 'open'))).toBe('connected\n')
  expect(await asOther(join(folder, 'channel'))).toBe('EACCES\n')
  expect(statSync(join(folder, 'channel')).isSocket()).toBe(true)
  expect(statSync(folder).mode & 0o777).toBe(0o700)
})

test.each([
  ['distributed_type: FSDP', 'asks for FSDP 1'],
  ['num_machines: 2', 'Put main_process_ip and main_process_port in the config'],
  ['[', 'cannot be read'],
])('the config "%s" is refused in a line', async (text, words) => {
  write('bad.yaml', text)
  const { json } = await start([
    'train',
    'sft',
    '--backend',
    'trl',
    '--data',
    'pairs.jsonl',
    '--set',
    'accelerate=bad.yaml',
  ]).ended
  expect(json).toMatchObject({ status: 'failed', error: expect.stringContaining(words) })
})

test('a run never goes on quietly without the sharding or the GPUs that it should have', async () => {
  const line = 'sft --backend trl --steps 1'
  const unsharded = await begin('unsharded', line, { accelerate: beside('fsdp.yaml'), processes: 2 }).ended
  expect(unsharded.json.error).toMatch(/^FSDP and DeepSpeed need GPUs/)

  fakeGpus(...Array(64).fill(IDLE_GPU))
  onTestFinished(() => void vi.unstubAllEnvs())
  const unusable = await begin('unusable', line, {}, { CUDA_VISIBLE_DEVICES: '63' }).ended
  expect(unusable.json.error).toMatch(/cannot use this machine's GPUs/)
})
