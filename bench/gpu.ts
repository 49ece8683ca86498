/**
 * Checks and races every GPU path. It needs no network: the models are random weights in real shapes, and the Python is
 * one that the machine already has. Each part is stopped before ten minutes, and its result is added to one file.
 */
import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs'
import { cpus, tmpdir } from 'node:os'
import { join, resolve } from 'node:path'
import { Command } from 'commander'
import { messageOf } from '../src/core/base/errors.ts'
import { tryProgram } from '../src/core/base/run-program.ts'
import { PYTHON } from '../test/peers/python.ts'
import { Box } from './gpu/box.ts'
import { PARTS } from './gpu/parts.ts'

type Outcome = { passed: boolean; seconds: number; found?: unknown; error?: string }

const program = new Command('npm run bench:gpu --')
  .argument('[part...]', 'what to run (default: all that have not passed yet)')
  .option('--python <file>', 'a Python with PyTorch, TRL and the rest of their pins', PYTHON)
  .option('--from <folder>', "the engines' libraries, as for reins engine install")
  .option('--out <file>', 'the results', 'gpu-results.json')
  .option('--scratch <folder>', 'where the models are kept between parts, about 20 GB', join(tmpdir(), 'reins-gpu'))
  .option('--rehearse', 'use tiny models and the CPU, to try this command itself')
  .addHelpText('after', `\nParts: ${Object.keys(PARTS).join(', ')}`)
  .parse()
const flags = program.opts<{ python: string; from?: string; out: string; scratch: string; rehearse?: boolean }>()
const unknown = program.args.find((name) => !Object.hasOwn(PARTS, name))
if (unknown)
  program.error(`There is no part "${unknown}". Choose from: ${Object.keys(PARTS).join(', ')}.`, { exitCode: 2 })

const cards = await tryProgram(['nvidia-smi', '--query-gpu=name,driver_version,memory.total', '--format=csv,noheader'])
if (cards.failed && !flags.rehearse) program.error('nvidia-smi finds no GPU. Add --rehearse to try this without one.')
const machine = { gpus: flags.rehearse ? [] : String(cards.stdout).split('\n'), cpu: cpus()[0]?.model }
const earlier = existsSync(flags.out) ? JSON.parse(readFileSync(flags.out, 'utf8')) : { machine }
if (JSON.stringify(earlier.machine) !== JSON.stringify(machine))
  program.error(`${flags.out} has the results of another machine. Give another --out.`, { exitCode: 2 })
const parts: Record<string, Outcome> = earlier.parts ?? {}
const scratch = resolve(flags.scratch)
mkdirSync(scratch, { recursive: true })

for (const name of program.args.length > 0 ? program.args : Object.keys(PARTS).filter((each) => !parts[each]?.passed)) {
  const began = performance.now()
  const outcome = await PARTS[name](new Box({ ...flags, scratch })).then(
    (found) => ({ passed: true, found }),
    (error) => ({ passed: false, error: messageOf(error) }),
  )
  parts[name] = { ...outcome, seconds: Math.round((performance.now() - began) / 1000) }
  writeFileSync(flags.out, `${JSON.stringify({ machine, parts }, null, 2)}\n`)
  console.log(`${name}: ${'error' in outcome ? `failed. ${outcome.error}` : 'passed'} (${parts[name].seconds} s)`)
  if (!outcome.passed) process.exitCode = 1
}
