import { availableParallelism } from 'node:os'
import { z } from 'zod'
import { Slots } from '../base/slots.ts'
import { type Interpreter, interpreterOf, narrowedFor } from './interpreters.ts'
import { DEFAULT_SECONDS, type Limited, type Stdio, startLimited } from './limits.ts'
import type { Language } from './parsing/language.ts'
import { harnessPath, launchOf } from './sandbox.ts'
import { asScript, withoutTypes } from './script.ts'

/** The options of a plugin that runs code. Spread them into its `z.object`, and pass their values on. */
export const sandboxOptions = {
  seconds: z
    .int()
    .positive()
    .default(DEFAULT_SECONDS)
    .describe('Timeout: processor time for each run of code or tests'),
  allowUnsandboxed: z
    .boolean()
    .default(false)
    .describe('Where there is no sandbox, run code with your files and network in reach'),
}

export interface SandboxOptions {
  /** Of processor time. The default is 10. */
  seconds?: number
  /** Where there is no sandbox, run the code all the same. */
  allowUnsandboxed?: boolean
  signal?: AbortSignal
}

export interface CodeRequest {
  language: Language
  code: string
  /** Your own code, run first. Python gets numpy, and the other installed packages only if this imports one. */
  preamble?: string
}

export type CodeOutput = {
  stdout: string
  stderr: string
  /** Absent if the code ran to its end. Otherwise "failed", or the limit that it ran into, such as "timed out". */
  problem?: string
}

/** Runs a program in the sandbox, and gives what it printed. */
export async function runCode(
  { language, code, preamble = '' }: CodeRequest,
  options: SandboxOptions = {},
): Promise<CodeOutput> {
  const interpreter = narrowedFor(preamble, await interpreterOf(language))
  const job = { preamble: await runnable(preamble, language), code: await runnable(code, language) }
  const harness = { name: 'program', interpreter, job }
  const { failed, problem, stdout, stderr } = await inSandbox([harness], options, ([program]) => {
    program.relay.resume()
    return program.ended
  })
  return { stdout, stderr, ...((failed || problem) && { problem: problem ?? 'failed' }) }
}

export async function runnable(source: string, language: Language): Promise<string> {
  return language === 'python' ? source : asScript(await withoutTypes(source, language))
}

/** A program in harness/, and the message that it starts from. */
interface Harness {
  name: string
  interpreter: Interpreter
  job: object
  stdio?: Stdio
}

export const cores = new Slots(availableParallelism())

/** Waits for a free core, and then starts each harness in a sandbox of its own. */
export async function inSandbox<Result>(
  harnesses: Harness[],
  { seconds, allowUnsandboxed, signal }: SandboxOptions,
  watch: (programs: Limited[]) => Promise<Result>,
): Promise<Result> {
  const launches = await Promise.all(
    harnesses.map(({ name, interpreter }) =>
      launchOf(interpreter, [harnessPath(`${name}.${interpreter.extension}`), ...interpreter.paths], allowUnsandboxed),
    ),
  )
  const work = async () => {
    const programs = launches.map((launch, index) => startLimited(launch, seconds, harnesses[index].stdio))
    const stop = () => programs.map((program) => program.stop())
    signal?.addEventListener('abort', stop)
    for (const [index, { relay }] of programs.entries()) relay.write(`${JSON.stringify(harnesses[index].job)}\n`)
    return watch(programs).finally(() => signal?.removeEventListener('abort', stop))
  }
  const result = await cores.run(work, { signal })
  signal?.throwIfAborted()
  return result
}
