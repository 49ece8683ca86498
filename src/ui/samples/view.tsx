import { turnsOf } from '../../core/contracts/journal.ts'
import { SCALES } from '../../core/store/feedback.ts'
import { ListAndDetail, type Row } from '../kit/list-pane.tsx'
import { type Area, inside, Pane } from '../kit/pane.tsx'
import { oneLine, wrap } from '../text/lines.ts'
import { partsText, rewardText } from '../text/runs.ts'
import { bold, dim } from '../text/style.ts'
import { layOutTranscript } from '../text/transcript.ts'
import type { SamplesPage, ShownSample } from './state.ts'

const LIST = { share: 0.34, widest: 60 }

export function SamplesScreen({ page, width, height }: Area & { page: SamplesPage }) {
  const { list, focus, spec, step } = page
  const left = Math.min(LIST.widest, Math.round(width * LIST.share))
  const area = { width: width - left, height }
  const { selected } = list

  function row(shown: ShownSample): Row {
    const reply = shown.cursor.replyIn(shown.record)
    const rating = page.ratingOf(shown)
    const mark = !rating
      ? ''
      : rating.scale !== 'thumbs'
        ? `${rating.value}/${SCALES[rating.scale].best} `
        : rating.value === 1
          ? '✓ '
          : '✗ '
    const text = reply?.message.content.slice(0, LIST.widest).trim() || reply?.message.toolCalls?.[0]?.name
    return [oneLine(mark + (text ?? '(empty)')), rewardText(shown.sample.reward)]
  }

  const lines = selected ? sampleLines(page, selected, inside(area)) : []
  const footer = selected?.cursor.scroll.more
  return (
    <ListAndDetail title={`Step ${step}`} tab={page} row={row} width={left} height={height}>
      <Pane title={`A sample of ${spec.name}`} footer={footer} focused={focus === 'detail'} {...area} lines={lines} />
    </ListAndDetail>
  )
}

/** The reward stays in view while the episode scrolls under it. */
function sampleLines(page: SamplesPage, shown: ShownSample, { width, height }: Area): string[] {
  const { sample, record, cursor } = shown
  const turns = turnsOf(record)
  const credit = turns.length > 1 && page.reply && sample.turns[page.reply.id]
  const total = `reward ${rewardText(sample.reward)}`
  const text = `${total} = ${partsText(sample, page.spec)}${credit ? `, of which ${rewardText(credit)} for this reply` : ''}`
  const [first, ...rest] = wrap(text, width).slice(0, Math.floor(height / 3))
  const head = [first.replace(total, bold), ...rest, dim('─'.repeat(width))]
  const ratingOf = page.shell.backlog.ratingsIn(record)
  const layout = layOutTranscript({ record, selected: page.reply?.id, typing: false, ratingOf }, width)
  return [...head, ...cursor.window(layout, height - head.length)]
}
