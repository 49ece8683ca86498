import { ListAndDetail, type Row } from '../kit/list-pane.tsx'
import { type Area, inside, Pane } from '../kit/pane.tsx'
import type { Job } from '../shell/jobs.ts'
import { activityLine } from '../text/activity.ts'
import { oneLine, wrap, wrapColumns } from '../text/lines.ts'
import { bad, dim, plain } from '../text/style.ts'
import type { JobsPage } from './state.ts'

const LIST = { share: 0.3, widest: 50 }

export function JobsScreen({ page, width, height }: Area & { page: JobsPage }) {
  const { selected, detailScroll } = page.list
  const left = Math.min(LIST.widest, Math.round(width * LIST.share))
  const area = { width: width - left, height }
  const row = ({ title, status }: Job): Row => [oneLine(title), status]
  const lines = selected ? jobLines(selected, inside(area).width) : []
  return (
    <ListAndDetail title="Jobs" tab={page} row={row} width={left} height={height}>
      <Pane
        title={selected?.title ?? 'Job'}
        focused={page.focus === 'detail'}
        {...area}
        lines={lines}
        scroll={detailScroll}
      />
    </ListAndDetail>
  )
}

function jobLines({ args, status, progress, startedAt, notes, text }: Job, width: number): string[] {
  const going = progress?.text.split('\n').map((text) => ({ ...progress, text })) ?? [{ text: 'Working' }]
  return [
    ...wrap(['reins', ...args.filter((arg) => arg !== '--')].join(' '), width, dim),
    '',
    ...(status === 'running'
      ? going.map((activity) => activityLine({ ...activity, since: startedAt }, width))
      : wrapColumns(text(width), width, status === 'failed' ? bad : plain)),
    '',
    ...notes.flatMap((note) => wrap(note, width, dim)),
  ]
}
