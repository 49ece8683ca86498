import { KEYS } from '../../test/support/terminal.ts'
import { type Figure, keyToFrame, percentile } from './figure.ts'
import { type Project, READY } from './project.ts'
import { type Frame, GAP_MS, type Press, type TimedTerminal } from './timed-terminal.ts'
import { SIZES } from './workspace.ts'

const KEYS_A_SCREEN = 40
const MOST_BYTES = 1000
/** Longer than any timer that redraws. */
const IDLE_SECONDS = 2.1

export const TOUR: Press[] = [
  ['2', /─ (Review|Prompt) ─/],
  ['3', /─ Runs ─/],
  ['4', /─ Models ─/],
  ['6', /─ Datasets ─/],
  ['5', /─ Plugins ─/],
  ['?', /─ Keys ─/],
  ['?', /─ Plugins ─/],
  ['1', /─ Sessions ─/],
]

/** Each list of presses ends where it began, so that it can be repeated. */
interface Screen {
  name: string
  /** The way there from the screen before. */
  open: Press[]
  /** Those that move only the cursor. */
  moves?: Press[]
  /** Those that also fill a pane with something else. */
  leaps?: Press[]
  /** Down the list so many rows with the key held, and up again. */
  skim?: number
  others?: Press[]
}

const place = (index: number) => new RegExp(` ${index} of \\d+\\b`)
const downAndUp = (first: RegExp, second: RegExp, [down, up] = ['j', 'k']): Press[] => [
  [down, second],
  [up, first],
]
const selectedReply = (fromEnd: number) => new RegExp(`▌ Reply ${SIZES.longSession - fromEnd}:`)
const votes = (more: number) => new RegExp(`${SIZES.votes + more} votes`)

const SCREENS: Screen[] = [
  {
    name: 'Sessions, the list',
    open: [['', READY.sessions]],
    leaps: [...downAndUp(place(1), place(2)), ...downAndUp(place(1), / (\d+) of \1 ─/, ['G', 'g'])],
    skim: 100,
    others: [
      ['/', /Enter keep/],
      ['1', /\/1 1 of/],
      ['9', /\/19 1 of/],
      [KEYS.ctrlC, /─ 1 of \d+ ─/],
    ],
  },
  {
    name: 'Sessions, a transcript',
    open: [['\t', selectedReply(0)]],
    moves: downAndUp(selectedReply(0), selectedReply(1), ['k', 'j']),
    others: downAndUp(/▌ ✓ good/, /▌ ✗ bad/, ['-', '+']),
  },
  {
    name: 'Review',
    open: [[`2${KEYS.enter}`, /6 more ready/]],
    others: downAndUp(votes(0), votes(1), ['a', 'z']),
  },
  {
    name: 'Runs',
    open: [['3j', READY.bigRun]],
    leaps: [...downAndUp(/─ big ─/, /─ live ─/, ['k', 'j']), ...downAndUp(/── loss ─/, /── reward ─/, ['l', 'h'])],
  },
  { name: 'Models', open: [['4', /─ Models ─/]], leaps: downAndUp(place(1), place(2)) },
  {
    name: 'Data, the rows of the feedback',
    open: [
      ['6', /─ Row 1 ─/],
      [KEYS.enter, /D drop/],
    ],
    leaps: downAndUp(/─ Row 1 ─/, /─ Row 2 ─/),
  },
  { name: 'The palette', open: [['\x10', /─ Actions ─/]], leaps: downAndUp(place(1), place(2), [KEYS.down, KEYS.up]) },
  { name: 'Plugins', open: [[`${KEYS.ctrlC}5`, /─ Plugins ─/]], leaps: downAndUp(place(1), place(2)), skim: 20 },
  {
    name: 'The training form',
    open: [['t', /fits your feedback[\s\S]*› trainer/]],
    moves: downAndUp(/› trainer/, /› model/, [KEYS.down, KEYS.up]),
    others: downAndUp(/› trainer/, /─ Plugins ─/, [KEYS.ctrlC, 't']),
  },
  { name: 'From tab to tab', open: [[`${KEYS.ctrlC}1`, /─ Sessions ─/]], others: TOUR },
]

export async function measureKeys(project: Project): Promise<Figure[]> {
  const terminal = await project.open()
  await terminal.secondsUntil(READY.sessions)
  // Anything still being read would count as traffic in idle time.
  await terminal.secondsUntil(READY.bigRun, '3j')
  terminal.press('k1')
  const figures: Figure[] = []
  for (const screen of SCREENS) figures.push(...(await measureScreen(terminal, screen)))
  return figures
}

async function measureScreen(terminal: TimedTerminal, screen: Screen): Promise<Figure[]> {
  const { name, open, moves = [], leaps = [], others = [], skim = 0 } = screen
  for (const [keys, wanted] of open) await terminal.see(wanted, keys)
  await terminal.bytesIn(0.2)
  const idle = await terminal.bytesIn(IDLE_SECONDS)

  const rounds = Math.ceil(KEYS_A_SCREEN / (moves.length + leaps.length + others.length))
  const repeat = (presses: Press[], gap?: number) =>
    terminal.time(Array.from({ length: rounds }, () => presses).flat(), gap)
  const [moved, leapt] = [await repeat(moves), await repeat(leaps, GAP_MS.tapped)]
  const down = Array.from({ length: skim }, (_, row): Press => ['j', place(row + 2)])
  const up = Array.from({ length: skim }, (_, row): Press => ['k', place(skim - row)])
  const skimmed = await terminal.time([...down, ...up])
  await terminal.bytesIn(GAP_MS.tapped / 1000)
  // Undo waits on purpose, to see that its letter starts no word.
  const rest = (await repeat(others)).filter((_, index) => others[index % others.length][0] !== 'z')
  function sent(what: string, frames: Frame[]): Figure[] {
    const sizes = frames.map(({ bytes }) => bytes)
    const value = Math.max(...sizes)
    const over = sizes.filter((size) => size > MOST_BYTES).length
    const detail = `the most of ${sizes.length}, median ${percentile(sizes, 0.5)}, ${over} over`
    return frames.length > 0 ? [{ name: `${name}: ${what}`, value, unit: 'B', most: MOST_BYTES, detail }] : []
  }
  return [
    keyToFrame(name, [...moved, ...leapt, ...rest]),
    ...sent('a cursor move', moved),
    ...sent('a move that refills a pane', leapt),
    ...(skim > 0 ? [keyToFrame(`${name}, a held key`, skimmed)] : []),
    // The first move of a held key cannot be told from a tap.
    ...sent('a move with the key held', skimmed.slice(1)),
    { name: `${name}: idle`, value: idle, unit: 'B', most: 0, detail: `in ${IDLE_SECONDS} s` },
  ]
}
