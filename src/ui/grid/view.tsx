import { scoreOf } from '../../core/data/feedback.ts'
import { type Area, inside, Pane } from '../kit/pane.tsx'
import { fit, oneLine, wrap } from '../text/lines.ts'
import { accent, bad, bold, dim, good, plain } from '../text/style.ts'
import type { GridPage } from './state.ts'

const WIDTHS = { label: 14, least: 14, most: 24 }
/** Under the grid: the selected meeting, and what came of the last command. */
const NOTE_LINES = [3, 2]

export function GridScreen({ page, ...area }: Area & { page: GridPage }) {
  const { width, height } = inside(area)
  const { title = 'Plan', columns, rows, news = '' } = page.grid
  page.row = Math.max(0, Math.min(page.row, rows.length - 1))
  page.column = Math.max(0, Math.min(page.column, columns.length - 1))
  page.page = Math.max(1, height - NOTE_LINES[0] - NOTE_LINES[1] - 2)
  const across = Math.max(1, Math.min(columns.length, Math.floor((width - WIDTHS.label) / WIDTHS.least)))
  const size = Math.min(WIDTHS.most, Math.floor((width - WIDTHS.label) / across))
  const [top, left] = [
    page.row - (page.row % page.page),
    Math.min(page.column - (page.column % across), columns.length - across),
  ]
  const ratingOf = page.shell.backlog.ratingsIn(page.live.record)

  const lines = rows.slice(top, top + page.page).map(({ label, cells }, down) => {
    const drawn = cells.slice(left, left + across).map(({ text, rated }, along) => {
      const isAt = (row?: number) => top + down === row && left + along === page.column
      const rating = rated && ratingOf?.(rated.key)
      const [sign, paint] = !rating ? ['', rated ? plain : dim] : scoreOf(rating) >= 0.5 ? ['✓', good] : ['✗', bad]
      const cell = paint(fit(sign + oneLine(text), size - 2))
      return isAt(page.row) ? `${accent('▌')}${bold(cell)} ` : `${isAt(page.swapping) ? accent('›') : ' '}${cell} `
    })
    return `${(top + down === page.row ? bold : plain)(fit(oneLine(label), WIDTHS.label - 1))} ${drawn.join('')}`
  })
  const head =
    ' '.repeat(WIDTHS.label) +
    columns
      .slice(left, left + across)
      .map((label) => ` ${fit(label, size - 1)}`)
      .join('')
  const padded = (own: string[], count: number) => Array.from({ length: count }, (_, at) => own[at] ?? '')
  const { error, state } = page.live
  const notes = [
    wrap(page.cell?.detail ?? '', width),
    error ? wrap(error, width, bad) : wrap(state === 'working' ? 'Planning…' : news, width, dim),
  ]
  const all = [dim(head), ...padded(lines, page.page + 1), ...notes.flatMap((own, at) => padded(own, NOTE_LINES[at]))]
  const footer = `${page.row + 1} of ${rows.length} people · slot ${page.column + 1} of ${columns.length}`
  return <Pane title={title} footer={footer} focused {...area} lines={all} />
}
