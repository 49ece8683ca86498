import { percent } from '../../core/base/figures.ts'
import { type Area, inside, Pane } from '../kit/pane.tsx'
import { keptLayout, wrap } from '../text/lines.ts'
import { bad, dim } from '../text/style.ts'
import { exampleLines, surveyText } from '../text/tokens.ts'
import type { TokensMode } from './state.ts'

export function TokensPane({ tokens, ...area }: Area & { tokens: TokensMode }) {
  const { width } = inside(area)
  const { run, reader, scroll, withIds } = tokens
  const { example, size, survey, surveyed, error } = reader
  const lines = example && keptLayout(example, `${width} ${withIds}`, () => exampleLines(example, width, withIds))
  const sofar = size && surveyed < size.total ? ` in the first ${percent(surveyed / size.total)}` : ''
  return (
    <Pane
      title={`Tokens of ${run}`}
      corner={example && size && `example ${example.number} of ${size.total}`}
      footer={size && surveyText(survey, size.limit) + sofar}
      focused
      {...area}
      lines={error ? wrap(error, width, bad) : (lines ?? [dim('Reading the tokenizer and the data…')])}
      scroll={scroll}
    />
  )
}
