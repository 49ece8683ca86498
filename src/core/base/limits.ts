/** The most that Reins takes from a file, a model, a server or a person. Each is far above real use. */
import { Script } from 'node:vm'
import { codeOf, UserError } from './errors.ts'

const MEGABYTE = 2 ** 20

/** docs/workspace.md and docs/data.md give the main ones. */
export const LIMITS = {
  /** Of the API that `serve` and the agent environment offer. */
  requestBytes: 8 * 2 ** 20,
  openCalls: 256,
  jsonDepth: 100,
  htmlDepth: 10_000,
  /** Of one JSON record, or of a file that must be read whole. Node's strings stop just above this. */
  recordBytes: 500 * MEGABYTE,
  tableRowBytes: 32 * MEGABYTE,
  tableHeaderCharacters: 100_000,
  rowGroupBytes: 1024 * MEGABYTE,
  rowGroupRows: 10_000_000,
  /** Of the XML in a workbook or a Word file, unpacked. */
  officeBytes: 200 * MEGABYTE,
  workbookCells: 20_000_000,
  badRows: 100_000,
  /** Of a model's config, index, tokenizer or template. The largest tokenizers take 35 MB. */
  modelFileBytes: 256 * MEGABYTE,
  safetensorsHeaderBytes: 100 * MEGABYTE,
  layers: 1000,
  /** Of a hidden state, a head, or the heads of a layer. */
  width: 2 ** 17,
  templateCharacters: 1_000_000,
  /** How much the heap may grow while one conversation is rendered. */
  templateBytes: 256 * MEGABYTE,
  /** As in Jinja's own sandbox. */
  templateRange: 100_000,
  /** Of an answer that is not streamed, or one event of a stream. */
  eventBytes: 16 * MEGABYTE,
  streamBytes: 256 * MEGABYTE,
  replyCharacters: 4_000_000,
  toolCalls: 1000,
  typedCharacters: 1_000_000,
  /** For one use of a template or a pattern that someone else wrote. */
  seconds: 5,
}

export function inMegabytes(bytes: number): string {
  return `${bytes / MEGABYTE} MB`
}

export function inFigures(count: number): string {
  return count.toLocaleString('en')
}

const WORK = Symbol.for('reins.work')
let caller: Script | undefined

/** Stops `work` when its time is up, even inside a regular expression. It may be run twice, so it must be pure. */
export function withinTime<T>(work: () => T, tooSlow: string, seconds = LIMITS.seconds): T {
  const started = process.cpuUsage()
  let done = tryWithin(work, seconds)
  // Time also runs out for a process that was suspended, which has then hardly computed.
  if (!done && process.cpuUsage(started).user / 1e6 < seconds / 10) done = tryWithin(work, seconds)
  if (!done) throw new UserError(tooSlow)
  return done.value
}

/** Only a script can be given a timeout, so one calls the function. */
function tryWithin<T>(work: () => T, seconds: number): { value: T } | undefined {
  caller ??= new Script(`globalThis[Symbol.for('${WORK.description}')]()`)
  Reflect.set(globalThis, WORK, work)
  try {
    return { value: caller.runInThisContext({ timeout: Math.ceil(seconds * 1000), displayErrors: false }) }
  } catch (error) {
    if (codeOf(error) === 'ERR_SCRIPT_EXECUTION_TIMEOUT') return undefined
    throw error
  } finally {
    Reflect.set(globalThis, WORK, undefined)
  }
}
