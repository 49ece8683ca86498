import { randomInt } from 'node:crypto'
import type { Message, Policy, Task, Turn } from '../contracts/index.ts'
import { makeCast } from '../episodes/cast.ts'
import { contextOf, turnsOf } from '../episodes/journal.ts'
import { playEpisode, type Scene } from '../episodes/play.ts'
import { DEFAULT_DECODING, listTasks } from '../episodes/scene.ts'
import { Failure } from '../errors.ts'
import { Random } from '../random.ts'
import type { Workbench } from '../workbench.ts'

const MOST_TASKS = 10_000

export interface Picked {
  prompt: Message[]
  /** The reply that the user got to it in a session. */
  turn?: Turn
}

/** Chooses what to ask next: the user's own prompts that have no vote, then the least voted training tasks. */
export class PromptPicker {
  private tasks?: Task[]
  private readonly prompts = new Map<Task, Message[] | undefined>()
  /** How many votes each prompt will have once the pairs handed out are voted on. */
  private readonly promised = new Map<string, number>()
  private lastPick: Promise<unknown> = Promise.resolve()

  constructor(
    private readonly workbench: Workbench,
    private readonly scene: Scene,
    private readonly role: string,
    private readonly onlyUnvoted: boolean,
  ) {}

  /** Resolves with nothing when no prompt is left. Calls take turns, so that two never get the same prompt. */
  next(): Promise<Picked | undefined> {
    const pick = this.lastPick.then(() => this.pick())
    this.lastPick = pick.catch(() => {})
    return pick
  }

  private async pick(): Promise<Picked | undefined> {
    await this.workbench.workspace.readAhead()
    const votes = new Map<string, number>()
    for (const { prompt } of this.workbench.workspace.feedback.votes()) {
      const key = keyOf(prompt)
      votes.set(key, (votes.get(key) ?? 0) + 1)
    }
    const usesOf = (prompt: Message[]) => Math.max(votes.get(keyOf(prompt)) ?? 0, this.promised.get(keyOf(prompt)) ?? 0)

    let best: { pick: Picked; uses: number } | undefined
    for await (const pick of this.candidates()) {
      const uses = usesOf(pick.prompt)
      const mayRepeat = !this.onlyUnvoted && !pick.turn
      if (uses === 0 || (mayRepeat && uses < (best?.uses ?? Infinity))) best = { pick, uses }
      if (uses === 0) break
    }
    if (best) this.promised.set(keyOf(best.pick.prompt), best.uses + 1)
    return best?.pick
  }

  private async *candidates(): AsyncIterable<Picked> {
    for (const session of this.workbench.workspace.sessions.list()) {
      // Episodes that nobody typed into may have been played on held-out tasks.
      const isOwn = session.journal.some(({ kind }) => kind === 'input')
      if (!isOwn || session.environment !== this.scene.environment.name) continue
      for (const turn of turnsOf(session, this.role)) {
        if (!turn.message.toolCalls?.length) yield { prompt: contextOf(session, turn), turn }
      }
    }
    this.tasks ??= new Random(randomInt(2 ** 32)).shuffled(
      await listTasks(this.workbench, this.scene, { split: 'train', limit: MOST_TASKS }),
    )
    for (const task of this.tasks) {
      if (!this.prompts.has(task)) this.prompts.set(task, await this.promptOf(task))
      const prompt = this.prompts.get(task)
      if (prompt) yield { prompt }
    }
  }

  /** Only the environment knows how it words a task, so it is played until it first speaks to the role. */
  private async promptOf(task: Task): Promise<Message[] | undefined> {
    const heard = new AbortController()
    let prompt: Message[] | undefined
    const listener: Policy = {
      name: 'listener',
      async reply({ messages }) {
        prompt ??= messages
        heard.abort()
        return { message: { role: 'assistant', content: '' }, finish: 'cancelled' }
      },
    }
    const cast = makeCast(this.workbench, this.scene, this.role, listener)
    const play = { ...this.scene, task, cast, decoding: DEFAULT_DECODING, seed: 0, signal: heard.signal }
    const { ending } = await playEpisode(play)
    if (ending.status === 'failed') throw new Failure(ending.error)
    return prompt
  }
}

function keyOf(prompt: Message[]): string {
  return prompt.map(({ content }) => content).join('\0')
}
