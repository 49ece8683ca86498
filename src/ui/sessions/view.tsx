import { Box } from 'ink'
import type { Choice } from '../../core/app/sessions/policies.ts'
import { titleOf } from '../../core/app/sessions/search.ts'
import type { SessionRecord } from '../../core/store/sessions.ts'
import { editorLines } from '../kit/editor-lines.ts'
import { ListAndDetail, listWidth, type Row } from '../kit/list-pane.tsx'
import { type Area, inside, Pane } from '../kit/pane.tsx'
import type { Mode } from '../shell/shell.ts'
import { boardLines } from '../text/blocks.ts'
import { costText } from '../text/cost.ts'
import { timeOrDate } from '../text/format.ts'
import { advice, oneLine } from '../text/lines.ts'
import { dim } from '../text/style.ts'
import { layOutTranscript } from '../text/transcript.ts'
import type { SessionsTab } from './state.ts'

type Props = Area & { tab: SessionsTab }

const WELCOME = `
Press \`n\` to start a session with a model.

Then teach it:

  \`+\` \`-\`  rate its replies
  \`2\`    vote on pairs of answers, blind
  \`t\`    train on what you chose
  \`3\`    watch the curves, and try the result

Or bring your own:

  \`6\`    data, from a file
  \`4\`    a model, local or behind an API`

/** Far more than a row shows, so that an API key in a title is not cut before it can be recognised and hidden. */
const TITLE_READ = 1000

const BOARD_WIDTH = 44
const BOARD_ROWS = 4

const NO_MATCH = `No session matches. \`Esc\` clears the filter.

It takes words or "a phrase" from anywhere in a session, and:

  \`env:\`chat
  \`model:\`smol
  \`rated:\`yes or no
  \`status:\`open, done, truncated, cancelled or failed`

export function SessionsScreen({ tab, width, height }: Props) {
  const left = listWidth(width)
  const empty = tab.list.isSearching ? 'Searching…' : undefined
  const row = (record: SessionRecord): Row => [
    oneLine(`${record.forkOf ? '└ ' : ''}${titleOf(record).slice(0, TITLE_READ) || 'New session'}`),
    left > 24 ? timeOrDate(record.createdAt) : '',
  ]
  return (
    <ListAndDetail title="Sessions" tab={tab} empty={empty} row={row} width={left} height={height}>
      <WithBoard tab={tab} width={width - left} height={height} />
    </ListAndDetail>
  )
}

/** Beside the conversation where there is room, and otherwise above it, with a line for each of its first items. */
function WithBoard({ tab, width, height }: Props) {
  const board = tab.current?.live?.blocks.find((block) => block.kind === 'board')
  if (!board) return <Conversation tab={tab} width={width} height={height} />
  const isBeside = width >= BOARD_WIDTH * 2.5
  const area = isBeside
    ? { width: BOARD_WIDTH, height }
    : { width, height: Math.min(board.items.length, BOARD_ROWS) + 2 }
  const lines = boardLines(board, inside(area).width, isBeside ? Math.floor(height / 3) : 1)
  const rest = isBeside ? { width: width - area.width, height } : { width, height: height - area.height }
  return (
    <Box flexDirection={isBeside ? 'row-reverse' : 'column'}>
      <Pane title={board.title ?? 'Board'} {...area} lines={lines} />
      <Conversation tab={tab} {...rest} />
    </Box>
  )
}

function Conversation({ tab, width, height }: Props) {
  const { mode, workbench, backlog } = tab.shell
  const { current } = tab
  const room = inside({ width, height })
  if (!current) {
    const empty = backlog.hasStores ? WELCOME : ''
    const none = tab.list.isSearching ? '' : NO_MATCH
    const text = tab.list.items.length > 0 ? none : empty
    return <Pane title="Reins" width={width} height={height} lines={advice(text, room.width)} />
  }

  const { record, live, draft, cursor, sentAt } = current
  const typing = mode?.kind === 'message'
  const invitation = tab.isPaused ? 'Press `i` to go on from here.' : 'Press `i` to type.'
  const over = tab.environment?.external
    ? 'Another program holds this conversation. Rate it, or press `e` to correct it.'
    : 'This session has ended. Press `n` for a new one.'
  const idle = tab.canContinue ? invitation : over
  const offer = live?.choice ? advice(offerOf(live.choice, mode?.kind), room.width) : []
  const text = typing || draft.text ? editorLines(draft, room.width, Math.floor(height / 3), typing) : []
  const box = offer.length + text.length > 0 ? [...offer, ...text] : advice(idle, room.width)
  const boxHeight = box.length + 2
  const roles = tab.environment?.roles
  const selected = tab.isReplying && !cursor.reply ? undefined : tab.reply?.id
  const ratingOf = backlog.ratingsIn(record)
  const layout = layOutTranscript(
    { record, live, typing, roles, selected, ratingOf, look: tab.look, system: tab.system, askedAt: sentAt },
    room.width,
  )
  const cost = costText(live?.spent ?? record.spent, workbench.meter.cap)
  const lines = cursor.window(layout, room.height - boxHeight)
  return (
    <Box flexDirection="column">
      <Pane
        title={record.policy}
        corner={dim(oneLine(record.environment))}
        footer={[cost, cursor.scroll.more].filter(Boolean).join(' · ')}
        focused={tab.focus === 'detail' && !typing}
        width={width}
        height={height - boxHeight}
        lines={lines.length > 0 ? lines : [dim('Say something, and the reply appears here.')]}
      />
      <Pane
        title={live?.choice ? `You are the ${live.choice.role}` : draft.text && !typing ? 'Draft' : 'Message'}
        corner={dim(typing ? 'keys type here' : 'keys are commands')}
        focused={typing}
        width={width}
        height={boxHeight}
        lines={box}
      />
    </Box>
  )
}

function offerOf({ options }: Choice, mode?: Mode['kind']): string {
  const allowed = options.flatMap(({ label, allowed }, action) =>
    allowed ? `\`${action + 1}\` ${oneLine(label)}` : [],
  )
  const first = mode === 'message' ? 'Press `Esc` and `c`, then: ' : 'Press `c`, then: '
  return `${mode === 'choice' ? '' : first}${allowed.join('  ')}`
}
