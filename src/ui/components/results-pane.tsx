import type { SavedEvaluation } from '../../core/evaluation/saved.ts'
import { evaluationText } from '../drawing/evaluation.ts'
import { wrap } from '../drawing/lines.ts'
import { dim } from '../drawing/style.ts'
import type { Scroll } from '../state/scroll.ts'
import { inside, Pane } from './pane.tsx'

interface Props {
  evaluation: SavedEvaluation
  scroll: Scroll
  width: number
  height: number
}

export function ResultsPane({ evaluation, scroll, width, height }: Props) {
  const room = inside({ width, height })
  const lines = scroll.window(wrap(evaluationText(evaluation, room.width), room.width), room.height)
  return <Pane title="Evaluation" footer={dim(scroll.more)} focused width={width} height={height} lines={lines} />
}
