/** Each part gives what it measured, or throws. */
import { packagePath } from '../../src/core/base/package.ts'
import { mean } from '../../src/core/base/statistics.ts'
import type { RunEvent } from '../../src/core/store/runs/events.ts'
import { RunFolder } from '../../src/core/store/runs/folder.ts'
import { insist } from '../speed/case.ts'
import { linesOf } from '../speed/sides.ts'
import type { Box, Shape } from './box.ts'

type Part = (box: Box) => Promise<unknown>

const RUN = 'checked'
const VOWELS = ['--reward', 'vowels', '--config', packagePath('bench', 'speed', 'vowels.config.ts')]
/** Three passes over the rows, so that even random weights have to learn them. */
const STEPS = 24

const adoptPython = (box: Box) => box.reins('engine', 'install', 'trl', '--from', box.flags.python)

async function install(box: Box, engine: string): Promise<void> {
  const from = box.flags.from ? ['--from', box.flags.from] : []
  const { available, reason } = await box.reins<{ available: boolean; reason: string }>(
    'engine',
    'install',
    engine,
    ...from,
  )
  insist(available, reason)
}

function engineSuite(asked: string): Part {
  return async (box) => {
    const engine = box.flags.rehearse ? 'onnx-cpu' : asked
    await install(box, engine)
    const vitest = [packagePath('node_modules', '.bin', 'vitest'), 'run', '--project', 'engines', '--reporter', 'json']
    const printed = await box.run([...vitest, `test/box/engines/${engine}.test.ts`])
    const { numPassedTests: passed } = JSON.parse(printed.slice(printed.indexOf('{"numTotal')))
    insist(passed > 0, 'every test was skipped.')
    return { engine, passed }
  }
}

function onBackend(trainer: string, shape: Shape, ...more: string[]): Part {
  const samples = more.includes('--reward')
  return async (box) => {
    await adoptPython(box)
    const line = ['train', trainer, '--backend', 'trl', '--name', RUN, '--model', await box.model(shape), '--no-report']
    const rows = ['--data', 'pairs.jsonl', '--steps', String(samples ? STEPS / 4 : STEPS)]
    try {
      await box.reins(...line, ...rows, '--workspace', box.folder, ...more)
      const events = linesOf<RunEvent & { at: number }>(new RunFolder({ root: box.folder }, RUN).events)
      const steps = events.filter((event) => event.type === 'progress')
      const curve = steps.map(({ metrics }) => metrics[samples ? 'kl' : 'loss'])
      const [first, last] = [mean(curve.slice(0, samples ? 1 : 4)), mean(curve.slice(-4))]
      insist(
        samples ? last > first + 1e-6 : last < first,
        `its ${samples ? 'KL' : 'loss'} went from ${first} to ${last}.`,
      )
      const where = events.flatMap((event) => (event.type === 'note' && /TRL/.test(event.text) ? event.text : []))
      insist(box.flags.rehearse || !String(where).includes('the CPU'), 'it trained on the CPU.')
      const secondsPerStep = (steps[steps.length - 1].at - steps[1].at) / 1000 / (steps.length - 2)
      return { where, first, last, secondsPerStep }
    } finally {
      await box.close(RUN)
    }
  }
}

/** One token, which times the start, then one stream, and then a full batch. */
const chat: Part = async (box) => {
  await adoptPython(box)
  const line = ['eval', await box.model('7b'), '--backend', 'trl', '--env', 'chat', '--data', 'pairs.jsonl', ...VOWELS]
  const results = []
  for (const [replies, tokens] of [
    [1, 1],
    [1, 256],
    [32, 256],
  ]) {
    const began = performance.now()
    const asked = ['--tasks', `${replies}`, '--set', `maxTokens=${tokens}`, '--workspace', box.folder]
    const printed = await box.reins<{ results: { failed: number; precision: string }[] }>(...line, ...asked)
    const [{ failed, precision }] = printed.results
    insist(failed === 0, `${failed} episodes failed.`)
    results.push({ replies, tokens, precision, seconds: (performance.now() - began) / 1000 })
  }
  return results
}

function raceAt(shape: Shape, trainer: string): Part {
  return async (box) => {
    const engine = box.flags.rehearse ? 'onnx-cpu' : 'onnx-cuda'
    await install(box, engine)
    const race = [
      process.execPath,
      ...process.execArgv,
      packagePath('bench', 'speed.ts'),
      trainer,
      '--peer',
      'bf16=true',
    ]
    const how = ['--model', await box.model(shape), '--engine', engine, '--repeats', '1', '--json']
    return JSON.parse(await box.run([...race, ...how]))
  }
}

const named = (names: string[], prefix: string, make: (name: string) => Part) =>
  Object.fromEntries(names.map((name) => [prefix + name, make(name)]))
const RACED = ['sft', 'dpo', 'grpo']

export const PARTS: Record<string, Part> = {
  ...named(['onnx-cuda', 'onnx-webgpu', 'tensorflow-gpu'], '', engineSuite),
  ...named(['sft', 'dpo', 'kto', 'reward-model'], 'trl-', (name) => onBackend(name, '7b')),
  ...named(['grpo', 'ppo'], 'trl-', (name) => onBackend(name, '7b', ...VOWELS)),
  'trl-nf4': onBackend('sft', '7b', '--precision', 'nf4'),
  // A 7B model's weights, gradients and moments are more than one card holds.
  'trl-all-weights': onBackend('sft', '1.7b', '--set', 'allWeights=true'),
  'trl-chat': chat,
  ...named(RACED, 'race-135m-', (name) => raceAt('135m', name)),
  ...named(RACED, 'race-1.7b-', (name) => raceAt('1.7b', name)),
}
