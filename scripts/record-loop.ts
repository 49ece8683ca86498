/**
 * Records docs/loop.svg: the built app, with the default model, asked about a fact, taught it from a CSV, and asked
 * again. The waits are cut. Usage: npm run build && npx tsx scripts/record-loop.ts
 */
import { rmSync, writeFileSync } from 'node:fs'
import { setTimeout as sleep } from 'node:timers/promises'
import { stringify } from 'csv-stringify/sync'
import { FACT_SHEETS } from '../bench/teaching/fact-sheets.ts'
import { packagePath } from '../src/core/base/package.ts'
import { temporaryFolder } from '../test/support/cli.ts'
import { KEYS, ReinsTerminal } from '../test/support/terminal.ts'
import { type Frame, pictureOf, shapesOf, THEMES } from './screen-picture.ts'

const { enter, down, escape: esc } = KEYS
const facts = FACT_SHEETS.ferry
/** The training data does not have this wording. */
const [QUESTION] = facts[2].asked
const rows = facts.flatMap(({ taught, answer }) => taught.map((prompt) => ({ prompt, completion: answer })))
const cwd = temporaryFolder({ 'ferry.csv': stringify(rows, { header: true }) })
const terminal = new ReinsTerminal({ cwd, columns: 96, rows: 27, patience: 900_000 })
const frames: Frame[] = []

/** Presses the keys, and keeps what the screen then shows for so many seconds. */
async function scene(wanted: string | RegExp, keys: string, seconds = 0): Promise<void> {
  await terminal.see(wanted, keys)
  await sleep(800)
  await terminal.see(/./)
  if (seconds > 0) frames.push({ shapes: shapesOf(terminal.emulator, THEMES.dark), seconds })
}

try {
  await scene('Press n to start', '')
  await scene('New session', 'n')
  await scene('Enter send', enter)
  await scene(QUESTION, QUESTION)
  await scene('Rate it', enter, 3)
  await scene('✗ bad', '\x0e', 1.5)
  await scene('keys are commands', esc)
  await scene('n import', '6')
  await scene('Import data', 'n')
  await scene('Tab complete', 'fe', 1)
  await scene('The first row', '\t', 2.5)
  await scene('Added 30', enter, 2.5)
  await scene('Actions', '\x10')
  await scene('Train on this dataset', 'train this data', 2)
  await scene('sft fits ferry', enter, 2.5)
  await scene('› name', down.repeat(4))
  await scene('ferryman', 'ferryman')
  await scene(/step 1\d\//, enter, 1)
  await scene(/step 3\d\//, '', 1)
  await scene(/step 6\d\//, '', 1)
  await scene('has finished training', '', 3.5)
  await scene('Enter send', 'n')
  await scene(QUESTION, QUESTION, 1)
  await scene('Rate it', enter, 4)
} finally {
  await terminal.kill('SIGTERM')
  rmSync(cwd, { recursive: true, force: true })
}
writeFileSync(packagePath('docs', 'loop.svg'), pictureOf(frames, terminal.emulator, THEMES.dark))
