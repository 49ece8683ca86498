import { Box } from 'ink'
import type { Fate } from '../../core/store/feedback.ts'
import { ListPane } from '../kit/list-pane.tsx'
import { type Area, inside, Pane } from '../kit/pane.tsx'
import { Detail } from '../kit/skim.tsx'
import { timeOrDate } from '../text/format.ts'
import {
  answersOf,
  baseText,
  checkpointText,
  fateText,
  gistOf,
  judgementText,
  NO_RUN,
  runUsageText,
  SHORT_ID,
  useLabel,
  useText,
} from '../text/lineage.ts'
import { clip, fit, oneLine, wrap } from '../text/lines.ts'
import { settingsText } from '../text/settings.ts'
import { bold, dim, plain, warning } from '../text/style.ts'
import { messageLines } from '../text/transcript.ts'
import type { LineagePage, LineageRow } from './state.ts'

const CELL = { run: 14, word: 8 }

/** The rows above, and all about the selected one below. */
export function LineageScreen({ page, width, height }: Area & { page: LineagePage }) {
  const { list, focus } = page
  const upper = { width, height: Math.min(Math.max(list.items.length, 2) + 2, Math.ceil(height / 2)) }
  const lower = { width, height: height - upper.height }
  const none = page.subject && list.items.length === 0 ? NO_RUN : undefined
  const empty = page.isReading ? 'Reading…' : none
  const row = (each: LineageRow) => rowText(page, each)
  const [title, lines] = detailOf(page, inside(lower).width)
  return (
    <Box flexDirection="column">
      <ListPane title={page.title} tab={page} empty={empty} aside={warning} row={row} {...upper} />
      <Detail>
        <Pane title={title} focused={focus === 'detail'} {...lower} lines={lines} scroll={list.detailScroll} />
      </Detail>
    </Box>
  )
}

/** What a row says, and what has to be noticed about it. */
function rowText(page: LineagePage, row: LineageRow): [string, string] {
  if (row.kind === 'run') return [`${fit(oneLine(row.usage.run), CELL.run)} ${oneLine(runUsageText(row.usage))}`, '']
  if (row.kind === 'checkpoint') {
    const branch = row.link ? `${'  '.repeat(row.depth - 1)}└ ${row.link} ` : ''
    return [branch + oneLine(checkpointText(row.lineage)), '']
  }
  const fate = page.fateOf(row.id)
  const use = row.usage ? `${clip(oneLine(row.of ?? ''), CELL.run)} ${fit(useLabel(row.usage), CELL.word)}  ` : ''
  const about = fate ? `${fit(judgementText(fate.judgement), CELL.word)} ${gistOf(fate.judgement)}` : row.id
  return [use + about, fateText(fate)]
}

function detailOf(page: LineagePage, width: number): [title: string, lines: string[]] {
  const row = page.list.selected
  if (row?.kind === 'checkpoint') {
    const { lineage, tally } = row
    const texts = [baseText(lineage), tally].flatMap((text) => (text ? wrap(text, width) : []))
    const options = lineage.spec ? ['', ...wrap(settingsText(lineage.spec), width, dim)] : []
    return [`${lineage.run}@${lineage.step}`, [...texts, ...options]]
  }
  const id = row?.kind === 'judgement' ? row.id : page.subject
  if (id === undefined) return ['', []]
  const use =
    row?.kind === 'run'
      ? `${row.usage.run}@${row.usage.checkpoint} ${runUsageText(row.usage)}.`
      : row?.usage && `${row.of} ${useText(row.usage)}.`
  const fate = page.fateOf(id)
  const title = `${fate?.judgement.kind === 'vote' ? 'Vote' : 'Rating'} ${id.slice(0, SHORT_ID)}`
  return [title, [...(use ? wrap(use, width) : []), ...judgementLines(fate, width)]]
}

/** The models are left unnamed, since an undone vote's pair can come back to be voted on blind. */
function judgementLines(fate: Fate | undefined, width: number): string[] {
  if (!fate) return wrap('It is no longer in the feedback.', width, warning)
  const { judgement } = fate
  const since = fate.state === 'stands' ? '' : `, since ${fateText(fate)}`
  const given = `${judgementText(judgement)}, by ${judgement.by}, ${timeOrDate(judgement.at)}${since}`
  const answers = answersOf(judgement).flatMap(({ text, toolCalls }, side) => [
    bold(judgement.kind === 'vote' ? 'AB'[side] : 'reply'),
    ...messageLines({ role: 'assistant', content: text, toolCalls }, width).slice(1),
  ])
  return [
    ...wrap(given, width, since ? warning : plain),
    '',
    ...judgement.prompt.flatMap((message) => messageLines(message, width)),
    ...answers,
  ]
}
