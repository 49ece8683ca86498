import type { Entry, Episode, Item, Json, Message, Role, Space, Task, Turn } from '../../contracts/index.ts'
import { contextOf, turnsOf } from '../../contracts/journal.ts'
import type { Answer, Rating, Scale } from '../../store/feedback.ts'
import type { SessionRecord } from '../../store/sessions.ts'
import type { Workspace } from '../../store/workspace.ts'
import { patchIn } from './changes.ts'

/** Rates one reply. The rating carries its own copy of the context, so training never needs the session. */
export function rateTurn(workspace: Workspace, record: SessionRecord, turn: Turn, scale: Scale, value: number): Rating {
  return workspace.feedback.rate({
    scale,
    value,
    environment: record.environment,
    role: turn.role,
    session: record.id,
    turn: turn.id,
    prompt: contextOf(record, turn),
    split: record.task.split,
    answer: answerOf(turn),
    ...(isChoice(record, turn) && { isChoice: true }),
  })
}

/** It is neither a reply nor a note's changes. */
function isChoice({ journal }: SessionRecord, turn: Turn): boolean {
  return !journal.some(({ id, kind }) => id === turn.id && kind !== 'action')
}

/** What a numeric role chose, in the form of a reply, so that it can be rated. */
export function choiceOf({ policy }: SessionRecord, id: string, role: string, asked: string, content: string): Turn {
  const sent: Message[] = [{ role: 'user', content: asked }]
  return {
    kind: 'turn',
    id,
    role,
    thread: id,
    sent,
    message: { role: 'assistant', content },
    model: policy,
    finish: 'stop',
  }
}

export function itemsIn({ id, blocks }: Extract<Entry, { kind: 'note' }>): { id: string; item: Item }[] {
  return blocks.flatMap((item) => (item.kind === 'item' ? { id: `${id}/${item.key}`, item } : []))
}

/** The replies, and in the form of one each set of changes, each item of a note and each choice of a role that `isRated`. */
export function ratablesOf(record: SessionRecord, roles: Record<string, Role> = {}): Turn[] {
  return record.journal.flatMap((entry, at): Turn | Turn[] => {
    const { id } = entry
    if (entry.kind === 'turn') return entry
    if (entry.kind === 'note') {
      const tools = patchIn(entry)?.tools
      const edits = (turn: Turn) => turn.message.toolCalls?.some(({ name }) => tools?.includes(name))
      const maker = tools && turnsOf({ journal: record.journal.slice(0, at) }).findLast(edits)
      if (maker) return { ...maker, id, thread: id, sent: contextOf(record, maker) }
      return itemsIn(entry).map(({ id, item }) => choiceOf(record, id, item.role, item.about, item.text))
    }
    if (entry.kind !== 'action') return []
    const role: Role | undefined = roles[entry.role]
    if (role?.kind !== 'numeric' || !role.isRated) return []
    const labelOf = (space: Space, values: number[]) =>
      (space.kind === 'discrete' && space.labels?.[values[0]]) || `${values}`
    return choiceOf(
      record,
      id,
      entry.role,
      labelOf(role.observation, entry.observation),
      labelOf(role.action, entry.action),
    )
  })
}

export function answerOf({ message, model, revision, finish }: Turn): Answer {
  return { text: message.content, toolCalls: message.toolCalls, model, revision, finish }
}

/** The one role of an episode that is made of a lone answer. */
export const ROLE = 'assistant'

/** An episode of one turn, so that rewards can score an answer that was written elsewhere. */
export function episodeWith(environment: string, task: Task, sent: Message[], answer: Answer, result: Json): Episode {
  const { text: content, toolCalls, model, finish } = answer
  const message: Message = { role: 'assistant', content, toolCalls }
  const turn: Turn = { kind: 'turn', id: 'reply', role: ROLE, thread: ROLE, sent, message, model, finish }
  return { environment, task, seed: 0, journal: [turn], ending: { status: 'done', result } }
}
