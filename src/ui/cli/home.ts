import { listRuns } from '../../core/store/runs/folder.ts'
import { surviveFaults } from '../terminal/faults.ts'
import { table } from '../text/lines.ts'
import type { Open, Output } from './command.ts'

const LINGER_MS = 1000
const INSTEAD = [
  ['reins demo', 'the whole loop, unattended'],
  ['reins play chat', "sample a model's replies"],
  ['reins train dpo', 'train on your feedback, or on --data'],
  ['reins runs list', 'see how runs are doing'],
  ['reins eval MODEL RUN --env chat', 'compare them on held-out prompts'],
  ['reins --help', 'everything else'],
]

/** Opens the TUI or, with no terminal to open it in, says where things stand. */
export async function openHome(open: Open, json = false): Promise<Output | undefined> {
  const hasTerminal = process.stdin.isTTY && process.stdout.isTTY
  // Before the plugins load, since one may leave a rejection floating as it does.
  if (hasTerminal) surviveFaults()
  if (hasTerminal && !json) {
    await (await import('../app/start.tsx')).startTui(open)
    // A plugin may have left a timer or a socket open, and the shell must come back.
    setTimeout(() => process.exit(), LINGER_MS).unref()
    return undefined
  }
  const { workspace } = (await open()).workbench
  const counts = {
    sessions: workspace.sessions.list().length,
    ratings: workspace.feedback.ratings().length,
    votes: workspace.feedback.votes().length,
    runs: listRuns(workspace).length,
  }
  const problems = workspace.problems()
  const tally = Object.entries(counts).map(([name, count]) => `${name} ${count}`)
  const text = [
    `${workspace.root}: ${tally.join(', ')}`,
    ...problems,
    '\nThe workbench needs a terminal (over SSH, use ssh -t). Without one:\n',
    table(INSTEAD),
  ]
  return { json: { workspace: workspace.root, ...counts, problems }, text: text.join('\n') }
}
