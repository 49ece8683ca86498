import { type LiveSession, questionOf } from '../../core/app/sessions/live.ts'
import { itemsIn, ratablesOf } from '../../core/app/sessions/rate.ts'
import { inFigures } from '../../core/base/limits.ts'
import { withoutSecrets } from '../../core/base/secrets.ts'
import { sum } from '../../core/base/statistics.ts'
import type { Block, Entry, Message, Role, Turn } from '../../core/contracts/index.ts'
import type { Rating } from '../../core/store/feedback.ts'
import type { SessionRecord } from '../../core/store/sessions.ts'
import { shortNumber } from '../charts/series.ts'
import type { Layout } from '../kit/transcript-cursor.ts'
import { blockLines, itemLines } from './blocks.ts'
import { counted, duration, shortName } from './format.ts'
import { keyLabel } from './key-names.ts'
import { advice, keptLayout, oneLine, wrap } from './lines.ts'
import { markdownLines } from './markdown.ts'
import { accent, bad, bold, dim, good, keyName, plain, speaker, warning } from './style.ts'

const ENDINGS = {
  done: 'The episode ended.',
  truncated: 'The episode ended at its limit of steps.',
  cancelled: 'The episode ended early.',
}

export interface Look {
  /** Long reasoning and tool output show only a few lines. */
  isFolded?: boolean
  /** Markdown is left as it was written. */
  isRaw?: boolean
}

export interface Transcript {
  look?: Look
  /** The system prompt that the first message will have. */
  system?: string
  /** When the reply that is awaited was asked for. */
  askedAt?: number
  record: SessionRecord
  live?: Pick<LiveSession, 'state' | 'partial' | 'blocks' | 'error' | 'request'>
  /** For the names of actions. */
  roles?: Record<string, Role>
  selected?: string
  /** The keys are going into the message box. */
  typing: boolean
  /** Absent while the ratings are still being read. */
  ratingOf?(turn: string): Rating | undefined
}

const FINISHES = { stop: '', length: 'cut off', cancelled: 'cancelled' }
const GUTTER = 2
const FOLDED_LINES = 4
/** Of a longer message, only this much of the two ends is shown. Replies are shown whole. */
const MOST_SHOWN = 100_000

export function abridged(whole: string): string {
  if (whole.length <= MOST_SHOWN) return whole
  // API keys are hidden first, since one that was cut in two would not be recognised.
  const text = withoutSecrets(whole)
  const gap = `[${inFigures(whole.length - MOST_SHOWN)} characters are not shown]`
  return `${text.slice(0, MOST_SHOWN / 2)}\n\n${gap}\n\n${text.slice(-MOST_SHOWN / 2)}`
}

export function layOutTranscript(
  { record, live, roles, selected, typing, ratingOf, look = {}, system, askedAt }: Transcript,
  fullWidth: number,
): Layout {
  const width = fullWidth - GUTTER
  const layout: Layout = { lines: [], replies: [] }
  const { lines } = layout
  function add(paragraph: string[], marked = false): void {
    if (paragraph.length === 0) return
    if (lines.length > 0) lines.push('')
    for (const line of paragraph) lines.push(`${marked ? accent('▌') : ' '} ${line}`)
  }

  // What one agent of several is told is mostly what the last one was.
  const isTeam = Object.values(roles ?? {}).some((role) => role.kind === 'numeric' && role.isRated)
  let typed: string | undefined
  const firstTurn = record.journal.find((entry) => entry.kind === 'turn')
  // A system prompt is stored with the first reply, after what was typed.
  const first = firstTurn?.sent[0]
  const opening = first?.role === 'system' && record.journal[0].kind === 'input' && !isTeam ? first : undefined
  if (opening) add(messageLines(opening, width))
  if (system && !firstTurn) add(messageLines({ role: 'system', content: system }, width))
  if (record.task.prompt && !firstTurn) {
    add(messageLines({ role: 'user', content: record.task.prompt }, width))
  }
  let steps: Step[] = []
  function addSteps(): void {
    for (const text of describeSteps(steps, roles)) add(wrap(text.line, width, text.quiet ? dim : plain))
    steps = []
  }
  function addRatable(id: string, body: string[], isBrief = false): void {
    // A reply's last line is always there, so that selecting and rating move nothing.
    const last = ratingOf ? ratingLine(ratingOf(id), id === selected, typing) : dim('…')
    const all = isBrief && !ratingOf?.(id) ? body : [...body, last]
    add(all, id === selected)
    layout.replies.push({ id, first: lines.length - all.length, last: lines.length - 1 })
  }
  const ratable = new Set(ratablesOf(record, roles).map(({ id }) => id))
  for (const [index, entry] of record.journal.entries()) {
    if (entry.kind === 'action' && ratable.has(entry.id)) {
      addSteps()
      addRatable(entry.id, wrap(describeSteps([entry], roles)[0].line, width, speaker))
      continue
    }
    if (entry.kind === 'reward' && Object(roles?.[entry.role]).isRated) continue
    if (entry.kind === 'action' || entry.kind === 'reward') {
      steps.push(entry)
      continue
    }
    if (entry.kind === 'effect') continue
    if (entry.kind === 'note') {
      // A note says what came of the steps before it.
      steps = []
      const drawn = (block: Block) => keptLayout(block, `${width}`, () => blockLines(block, width))
      if (ratable.has(entry.id)) addRatable(entry.id, entry.blocks.flatMap(drawn))
      else {
        const ids = new Map<Block, string>(itemsIn(entry).map(({ id, item }) => [item, id]))
        for (const block of entry.blocks) {
          const id = ids.get(block)
          if (block.kind !== 'item' || !id) add(drawn(block))
          else {
            const isOpen = block.isChosen || id === selected || !look.isFolded
            addRatable(
              id,
              keptLayout(block, `${width} ${isOpen}`, () => itemLines(block, width, isOpen)),
              !isOpen,
            )
          }
        }
      }
      continue
    }
    addSteps()
    if (entry.kind === 'input') typed = entry.text
    if (entry.kind !== 'turn') {
      add(keptLayout(entry, `${width} ${look.isFolded}`, () => entryLines(entry, width, look)))
      continue
    }
    // What was typed, and what tools returned, have entries of their own.
    const unseen = entry.sent.filter(({ role, content }) => role !== 'tool' && !(role === 'user' && content === typed))
    if (record.journal[index - 1]?.kind !== 'note')
      for (const message of unseen.filter((each) => each !== opening))
        add(isTeam ? folded(messageLines(message, width), look) : messageLines(message, width))
    const branch = entry.id === record.forkOf?.turn ? [dim('└ this branch starts here')] : []
    addRatable(entry.id, [...replyLines(entry, width, look), ...branch])
  }
  addSteps()

  if (live?.state === 'working') {
    const { role, ...partial } = live.partial ?? { content: '', reasoning: '' }
    const [main] = Object.keys(roles ?? {})
    const isSpeaking = role !== undefined || roles?.[main]?.kind !== 'numeric'
    add([
      ...(isSpeaking ? [heading(role ?? shortName(record.policy), role && role === main ? record.policy : '')] : []),
      ...bodyLines(partial, width, look, true),
      dim(partial.content || partial.reasoning ? '…' : waitText(askedAt)),
    ])
  }
  for (const block of live?.blocks ?? [])
    if (block.kind !== 'board')
      add(block.kind === 'grid' ? advice('Press `o` to open the grid.', width) : blockLines(block, width))
  if (live?.request) {
    const how = `${typing ? 'Send' : 'Press `i`, and send'} \`y\` to allow it. Anything else declines, and goes to the model.`
    add([...wrap(abridged(questionOf(live.request)), width, warning), ...advice(how, width)])
  }
  const { ending } = record
  const remedy = `Press ${typing ? '`Esc`, then ' : ''}\`R\` to try again, or \`n\` for another model.`
  if (live?.error) add([...wrap(live.error, width, bad), ...advice(remedy, width)])
  else if (ending?.status === 'failed') add(wrap(ending.error, width, bad))
  else if (ending && live?.state !== 'waiting') add([dim(ENDINGS[ending.status])])
  return layout
}

function waitText(askedAt = Infinity): string {
  const seconds = (Date.now() - askedAt) / 1000
  return seconds >= 1 ? `Waiting for the first word… ${duration(seconds)}` : '…'
}

/** While it is still arriving, its end is what is shown. */
function folded(lines: string[], { isFolded }: Look, isArriving = false): string[] {
  if (!isFolded || lines.length <= FOLDED_LINES + 1) return lines
  const rest = `${dim(`… ${counted(lines.length - FOLDED_LINES, 'more line')}:`)} ${keyName(keyLabel('Z'))} ${dim('unfolds')}`
  return isArriving ? [rest, ...lines.slice(-FOLDED_LINES)] : [...lines.slice(0, FOLDED_LINES), rest]
}

function heading(role: string, model = ''): string {
  return `${bold(speaker(oneLine(role)))} ${dim(oneLine(shortName(model)))}`
}

/** A message that is not a reply of this session: part of a prompt, or of its history. */
export function messageLines(message: Message, width: number, name: string = message.role): string[] {
  return keptLayout(message, `${width}`, () => {
    if (message.role === 'system') return [dim('system'), ...wrap(abridged(message.content), width, dim)]
    if (message.role === 'user')
      return [bold('user'), ...bodyLines({ content: abridged(message.content) }, width, { isRaw: true })]
    return [heading(name), ...bodyLines(message, width)]
  })
}

function bodyLines(
  { content, reasoning, toolCalls = [] }: Omit<Message, 'role'>,
  width: number,
  look: Look = {},
  isArriving = false,
): string[] {
  const thought = wrap(reasoning?.trim() ?? '', width - 2, (line) => dim(`┊ ${line}`))
  return [
    ...(reasoning ? [...folded(thought, look, isArriving && !content), ''] : []),
    ...(content.trim() ? markdownLines(content.replace(/^\n+/, '').trimEnd(), width, look.isRaw) : []),
    ...toolCalls.flatMap((call) => folded(wrap(`→ ${call.name} ${call.arguments}`, width, warning), look)),
  ]
}

export function replyLines(turn: Turn, width: number, look: Look = {}): string[] {
  return keptLayout(turn, `${width} ${look.isFolded} ${look.isRaw}`, () => {
    const body = bodyLines(turn.message, width, look)
    const remark = FINISHES[turn.finish] || (body.length === 0 ? 'an empty reply' : '')
    return [heading(turn.role, turn.model), ...body, ...(remark ? [dim(remark)] : [])]
  })
}

function ratingLine(rating: Rating | undefined, selected: boolean, typing: boolean): string {
  if (rating) return ratingLabel(rating)
  if (!selected) return dim('not rated')
  const keys = typing ? { 'ctrl+y': 'good', 'ctrl+n': 'bad' } : { '+': 'good', '-': 'bad', r: 'score' }
  return `${dim('Rate it:')} ${Object.entries(keys)
    .map(([key, word]) => `${keyName(keyLabel(key))} ${word}`)
    .join('  ')}`
}

/** A rating as a sentence names it. */
export function ratingName({ scale, value }: Rating): string {
  return scale === 'thumbs' ? `rating "${value === 1 ? 'good' : 'bad'}"` : `score ${value}`
}

function ratingLabel({ scale, value }: Rating): string {
  if (scale === 'thumbs') return value === 1 ? good('✓ good') : bad('✗ bad')
  if (scale === 'share') return warning(`${value} of 1`)
  return warning(`${'●'.repeat(value)}${'○'.repeat(5 - value)} ${value} of 5`)
}

function entryLines(entry: Extract<Entry, { kind: 'input' | 'tool' }>, width: number, look: Look): string[] {
  if (entry.kind === 'input') return [bold('you'), ...wrap(abridged(entry.text), width)]
  const result = typeof entry.result === 'string' ? entry.result : JSON.stringify(entry.result)
  return folded(wrap(`← ${entry.call.name} ${result}`, width, dim), look)
}

export type Step = Extract<Entry, { kind: 'action' | 'reward' }>

const MOST_LISTED = 6

/** A line for each of a few actions and rewards in a row. A longer run gets one line for each role. */
export function describeSteps(steps: Step[], roles: Record<string, Role> = {}): { line: string; quiet: boolean }[] {
  function labelOf({ role: name, action }: Extract<Step, { kind: 'action' }>): string | undefined {
    const role = roles[name]
    return role?.kind === 'numeric' && role.action.kind === 'discrete' ? role.action.labels?.[action[0]] : undefined
  }

  if (steps.length <= MOST_LISTED) {
    return steps.map((step) =>
      step.kind === 'reward'
        ? { line: `${step.role} earned ${shortNumber(step.value)}`, quiet: true }
        : { line: `${step.role} chose ${labelOf(step) ?? step.action.map(shortNumber).join(' ')}`, quiet: false },
    )
  }
  return [...new Set(steps.map(({ role }) => role))].map((role) => {
    const own = steps.filter((step) => step.role === role)
    const labels = own.filter((step) => step.kind === 'action').map(labelOf)
    const rewards = own.flatMap((step) => (step.kind === 'reward' ? step.value : []))
    const counts = [...new Set(labels)].map((label) => `${label} ×${labels.filter((each) => each === label).length}`)
    const parts = [
      labels.length > 0 && (labels.includes(undefined) ? `acted ${labels.length} times` : `chose ${counts.join(', ')}`),
      rewards.length > 0 && `earned ${shortNumber(sum(rewards))}`,
    ]
    return { line: `${role} ${parts.filter(Boolean).join(' and ')}`, quiet: false }
  })
}
