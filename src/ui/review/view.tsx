import { Box } from 'ink'
import type { Pair } from '../../core/app/review/pairs.ts'
import { tallyIn } from '../../core/app/review/tally.ts'
import { percent } from '../../core/base/figures.ts'
import { evidenceIn, questionData } from '../../core/data/questions.ts'
import type { Answer } from '../../core/store/feedback.ts'
import { costOf, money } from '../../core/store/spend.ts'
import { type Area, inside, Lines, Pane } from '../kit/pane.tsx'
import { agreementSummary, agreementText } from '../text/agreement.ts'
import { amountOf } from '../text/cost.ts'
import type { diffLines } from '../text/diff.ts'
import { counted, shortName } from '../text/format.ts'
import { advice, fit, keptLayout, oneLine, spread, wrap } from '../text/lines.ts'
import { markdownLines } from '../text/markdown.ts'
import { bad, bold, dim, keyName } from '../text/style.ts'
import { messageLines } from '../text/transcript.ts'
import type { QuestionCheck } from './check.ts'
import type { ReviewTab } from './state.ts'

type Props = Area & { tab: ReviewTab }

export function ReviewScreen({ tab, width, height }: Props) {
  if (tab.check) {
    const lines = checkLines(tab.check, inside({ width, height }).width)
    return (
      <Pane
        title={`Check ${tab.check.name}`}
        focused
        width={width}
        height={height}
        lines={lines}
        scroll={tab.answerScroll}
      />
    )
  }
  const summary = summaryLines(tab, width - 2)
  return (
    <Box flexDirection="column">
      <Lines lines={summary.map((line) => ` ${line}`)} width={width} />
      <Body tab={tab} width={width} height={height - summary.length} />
    </Box>
  )
}

function Body({ tab, ...area }: Props) {
  const { queue, view, agreementScroll } = tab
  const { width } = inside(area)
  if (view === 'agreement')
    return <Pane title="Agreement" focused {...area} lines={agreementLines(tab, width)} scroll={agreementScroll} />
  if (queue?.current) return <Ballot tab={tab} pair={queue.current} {...area} />
  return <Pane title="Review" {...area} lines={waitingLines(tab, width)} />
}

function checkLines({ left, current }: QuestionCheck, width: number): string[] {
  if (!left) return []
  if (!current) return advice('\nEvery question is checked. Press `t` to train on them.', width)
  return [
    ...wrap(`${counted(left.length, 'question')} left. Written by ${questionData(current)?.writtenBy}.`, width, dim),
    '',
    ...wrap(current.prompt.at(-1)?.content ?? '', width, bold),
    ...evidenceIn(current).flatMap(({ title, text }) => ['', ...wrap(title, width, dim), ...wrap(text, width)]),
    ...advice('\nIs it a fair question that this passage answers? `+` keeps it, and `-` drops it.', width),
  ]
}

function agreementLines({ scoring, shell: { backlog } }: ReviewTab, width: number): string[] {
  if (!backlog.hasStores) return []
  const { agreement, scorers, opinions, error } = scoring
  const pending = opinions?.pending ? ['', dim(`${opinions.pending} still to score…`)] : []
  return [
    ...wrap(agreementText(agreement, scorers), width),
    ...(error ? ['', ...wrap(error, width, bad)] : pending),
    ...(opinions ? [] : advice('\nPress `o` to set a reward model and a judge against your votes.', width)),
  ]
}

function waitingLines({ queue, isStarted, consent }: ReviewTab, width: number): string[] {
  const retry = '\nPress `R` to try again, or `m` to choose other models or a dataset.'
  if (queue?.error && !consent.question) return ['', ...wrap(queue.error, width, bad), ...advice(retry, width)]
  const intro = '\nYou see a prompt and two answers, and say which is better. Your votes are what `t` trains on.\n\n'
  const next = consent.question
    ? 'No paid call is made until you agree.\nPress `m` to choose other models or a dataset.'
    : isStarted
      ? 'Sampling a pair…'
      : 'Press `Enter` to start. That downloads the model, or calls its endpoint.\nPress `m` to choose other models or a dataset.'
  return advice(intro + next, width)
}

function Ballot({ tab: review, pair, width, height }: Props & { pair: Pair }) {
  const { promptScroll, answerScroll, focus, showsDiff, note } = review
  const room = inside({ width, height }).width
  const prompt =
    pair.prompt.length === 1
      ? messageLines(pair.prompt[0], room).slice(1)
      : pair.prompt.flatMap((message) => ['', ...messageLines(message, room)]).slice(1)
  const promptRows = Math.min(prompt.length, Math.floor(height / (focus === 'list' ? 2 : 4)))
  const promptLines = promptScroll.window(prompt, promptRows, review.promptFromEnd ? prompt.length - 1 : undefined)

  // Both sides get the same width, so that neither looks longer.
  const side = { width: Math.floor(width / 2), height: height - promptRows - 2 }
  const diff = showsDiff ? review.diff : undefined
  const [a, b] = keptLayout(pair, `${side.width} ${Boolean(diff)}`, () => answerLines(pair, inside(side).width, diff))
  const rows = Array.from({ length: Math.max(a.length, b.length) }, (_, row) => [a[row] ?? '', b[row] ?? ''])
  const visible = answerScroll.window(rows, inside(side).height)
  return (
    <Box flexDirection="column">
      <Pane
        title="Prompt"
        corner={note ? `note: ${oneLine(note)}` : dim(originOf(pair))}
        footer={promptScroll.more}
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
            corner={showsDiff ? dim(`‹only in ${title}›`) : ''}
            footer={answerScroll.more}
            focused={focus === 'detail'}
            {...side}
            lines={visible.map((row) => row[column])}
          />
        ))}
      </Box>
    </Box>
  )
}

function originOf({ origin: { run, step, session } = {} }: Pair): string {
  if (run) return oneLine(`from ${shortName(run)}${step === undefined ? '' : `, step ${step}`}`)
  return session ? 'from a session' : ''
}

function textOf({ text, toolCalls = [] }: Answer): string {
  const calls = toolCalls.map((call) => `→ ${call.name} ${call.arguments}`)
  return [text.replace(/^\n+/, '').trimEnd(), ...calls].filter(Boolean).join('\n')
}

/** The lines of A and of B. */
function answerLines(pair: Pair, width: number, diff?: typeof diffLines): string[][] {
  const texts = pair.shown.map(textOf)
  return (diff?.(texts, width) ?? texts.map((text) => markdownLines(text, width))).map((lines, side) => [
    ...(texts[side] ? lines : [dim('an empty reply')]),
    ...(pair.shown[side].finish === 'length' ? [dim('cut off')] : []),
  ])
}

/** It names what is reviewed and counts past votes. Nothing in it depends on the pair on show. */
function summaryLines(review: ReviewTab, width: number): string[] {
  const { workbench, backlog } = review.shell
  if (!backlog.hasStores) return [dim('Counting your votes…')]
  const { queue, scoring, models } = review
  const { agreement, scorers, opinions, error } = scoring
  const data = queue?.subject.data
  const [model, other] = models
  const lookAlike = model !== other && shortName(model) === shortName(other)
  const [name, otherName] = models.map((each) => oneLine(lookAlike ? each : shortName(each)))
  const dataset = data && bold(oneLine(shortName(data)))
  const alone = dataset ? `Pairs from ${dataset}` : `Two answers from ${bold(name)}`
  const title = model === other ? alone : `${bold(name)} against ${bold(otherName)}${dataset ? ` on ${dataset}` : ''}`
  const votes = agreement.raters.reduce((total, rater) => total + rater.votes, 0)
  const ready = queue?.ready ?? 0
  const scored = queue?.isOrdered ? `, ${queue.candidates.filter((pair) => opinions?.of(pair)).length} scored` : ''
  const counts = `${counted(votes, 'vote')} ${dim(`· ${ready} more ready${scored}`)}`
  return [
    spread(`${title} ${dim('·')} ${keyName('m')} change`, counts, width),
    ...(model === other ? [] : [tallyLine(name, tallyIn(workbench.workspace, model, other))]),
    ...agreementSummary(agreement, scorers, data),
    ...spendingLines(review),
    ...(error ? [bad(`Scoring stopped: ${oneLine(error)}`)] : []),
  ].map((line) => fit(line, width))
}

function spendingLines({ consent: { meter, account, question } }: ReviewTab): string[] {
  const [now, ever] = [meter.spent, account.spent].map((spend) => costOf(spend))
  const cap = meter.cap === undefined ? '' : ` of ${money(meter.cap)}`
  const parts = [
    now && `Spent ${amountOf(now)}${cap} on ${counted(now.calls, 'call')}`,
    ever && ever.calls > (now?.calls ?? 0) && dim(`${amountOf(ever)} on Review in this workspace`),
    question && `Paid calls wait for you: ${keyName('Enter')}`,
  ].filter(Boolean)
  return parts.length > 0 ? [parts.join(dim(' · '))] : []
}

function tallyLine(name: string, { wins, losses, ties, winRate }: ReturnType<typeof tallyIn>): string {
  const rate = winRate
    ? `win rate ${bold(percent(winRate.mean))} ${dim(`(95% interval ${percent(winRate.low)} to ${percent(winRate.high)})`)}`
    : dim('blind, with the sides shuffled')
  return `${name} won ${wins}, lost ${losses}, tied ${ties} · ${rate}`
}
