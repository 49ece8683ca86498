import { Box, Text } from 'ink'
import { percent } from '../../core/evaluation/figures.ts'
import type { Pair } from '../../core/review/queue.ts'
import { tallyIn } from '../../core/review/tally.ts'
import type { Answer } from '../../core/store/feedback.ts'
import { inside, Pane } from '../components/pane.tsx'
import { counted, shortName } from '../drawing/format.ts'
import { fit, oneLine, spread, wrap } from '../drawing/lines.ts'
import { advice, keyName, styledLines } from '../drawing/prose.ts'
import { bad, bold, dim } from '../drawing/style.ts'
import { messageLines } from '../drawing/transcript.ts'
import type { App } from '../state/app.ts'
import type { ScreenProps } from './screen.ts'

export function ReviewScreen({ app, width, height }: ScreenProps) {
  const summary = summaryLines(app, width - 2)
  const area = { width, height: height - summary.length }
  const pair = app.review.queue?.current
  return (
    <Box flexDirection="column">
      <Text>{summary.map((line) => ` ${line}`).join('\n')}</Text>
      {pair ? (
        <Ballot app={app} pair={pair} {...area} />
      ) : (
        <Pane title="Review" {...area} lines={waitingLines(app, inside(area).width)} />
      )}
    </Box>
  )
}

/** It names the models and counts past votes. Nothing in it depends on the pair on show. */
function summaryLines({ review, workbench, backlog }: App, width: number): string[] {
  if (!backlog.hasStores) return [dim('Counting your votes…')]
  const votes = workbench.workspace.feedback.votes()
  const [model, other] = review.models
  const lookAlike = model !== other && shortName(model) === shortName(other)
  const [name, otherName] = review.models.map((each) => oneLine(lookAlike ? each : shortName(each)))
  const counts = `${counted(votes.length, 'vote')} ${dim(`· ${review.queue?.ready ?? 0} more ready`)}`
  if (model === other)
    return [spread(`Two answers from ${bold(name)} ${dim('·')} ${keyName('m')} change`, counts, width)]

  const { wins, losses, ties, winRate } = tallyIn(workbench.workspace, model, other)
  const rate = winRate
    ? `win rate ${bold(percent(winRate.mean))} ${dim(`(95% interval ${percent(winRate.low)} to ${percent(winRate.high)})`)}`
    : dim('blind, with the sides shuffled')
  return [
    spread(`${bold(name)} against ${bold(otherName)} ${dim('·')} ${keyName('m')} change`, counts, width),
    fit(`${name} won ${wins}, lost ${losses}, tied ${ties} · ${rate}`, width),
  ]
}

function waitingLines({ review: { queue } }: App, width: number): string[] {
  if (queue?.error) {
    return [
      '',
      ...styledLines(queue.error, width, bad),
      ...advice('\nPress `R` to try again, or `m` to choose other models.', width),
    ]
  }
  const intro = '\nYou see a prompt and two answers, and say which is better. Your votes are what `t` trains on.\n\n'
  const next = queue
    ? 'Sampling a pair…'
    : 'Press `Enter` to start. That downloads the model, or calls its endpoint.\nPress `m` to choose other models.'
  return advice(intro + next, width)
}

function Ballot({ app: { review }, pair, width, height }: ScreenProps & { pair: Pair }) {
  const { promptScroll, answerScroll, focus } = review
  const room = inside({ width, height }).width
  const prompt =
    pair.prompt.length === 1
      ? wrap(pair.prompt[0].content, room)
      : pair.prompt.flatMap((message) => ['', ...messageLines(message, room)]).slice(1)
  const promptRows = Math.min(prompt.length, Math.floor(height / (focus === 'list' ? 2 : 4)))
  const promptLines = promptScroll.window(prompt, promptRows, review.promptFromEnd ? prompt.length - 1 : undefined)

  // Both sides get the same width, so that neither looks longer.
  const side = { width: Math.floor(width / 2), height: height - promptRows - 2 }
  const [a, b] = pair.shown.map((answer) => answerLines(answer, inside(side).width))
  const rows = Array.from({ length: Math.max(a.length, b.length) }, (_, row) => [a[row] ?? '', b[row] ?? ''])
  const visible = answerScroll.window(rows, inside(side).height)
  return (
    <Box flexDirection="column">
      <Pane
        title="Prompt"
        footer={dim(promptScroll.more)}
        focused={focus === 'list'}
        width={side.width * 2}
        height={promptRows + 2}
        lines={promptLines}
      />
      <Box>
        {['A', 'B'].map((title, column) => (
          <Pane
            key={title}
            title={title}
            footer={dim(answerScroll.more)}
            focused={focus === 'detail'}
            {...side}
            lines={visible.map((row) => row[column])}
          />
        ))}
      </Box>
    </Box>
  )
}

function answerLines({ text, finish }: Answer, width: number): string[] {
  const lines = text.trim() ? wrap(text.replace(/^\n+/, '').trimEnd(), width) : [dim('an empty reply')]
  return finish === 'length' ? [...lines, dim('cut off at the length limit')] : lines
}
