import {
  ancestry,
  type Lineage,
  lineageOf,
  type RunUsage,
  runsThatUsed,
  type Usage,
} from '../../core/app/runs/logs/lineage.ts'
import type { Turn } from '../../core/contracts/index.ts'
import { contextOf, lastAsked } from '../../core/contracts/journal.ts'
import type { Fate, Rating, Vote } from '../../core/store/feedback.ts'
import type { SessionRecord } from '../../core/store/sessions.ts'
import { Selection } from '../kit/selection.ts'
import type { Copied, Page, Shell, Tab } from '../shell/shell.ts'
import { answersOf, fateText, judgementText, tallyText, useLabel } from '../text/lineage.ts'

export type LineageRow = { key: string; depth: number } & (
  | { kind: 'checkpoint'; lineage: Lineage; link?: string; tally: string }
  | { kind: 'judgement'; id: string; usage?: Usage; of?: string }
  | { kind: 'run'; usage: RunUsage }
)

/** A checkpoint's ancestors and ratings, or a rating's runs. Enter on a row opens the next such page over this one. */
export class LineagePage implements Page {
  readonly place = 'lineage'
  readonly list = new Selection<LineageRow>(
    ({ key }) => key,
    (row) => this.searchTextOf(row),
  )
  readonly fateOf: (id: string) => Fate | undefined
  focus: Tab['focus'] = 'list'
  isReading = false

  /** `subject` is the id of the rating or vote whose runs are listed. */
  private constructor(
    readonly shell: Shell,
    readonly title: string,
    readonly subject?: string,
  ) {
    this.fateOf = shell.workbench.workspace.feedback.fates()
    shell.pages.push(this)
  }

  static async ofCheckpoint(shell: Shell, reference: string): Promise<void> {
    const tracing = lineageOf(shell.workbench.workspace, reference)
    const page = new LineagePage(shell, `Lineage of ${reference}`)
    await page.fill(async () => {
      const line = ancestry(await tracing)
      const rows = line.map(({ lineage, via }, index): LineageRow => {
        const tally = tallyText(lineage)
        return { kind: 'checkpoint', key: String(index), depth: via.length, lineage, link: via.at(-1)?.link, tally }
      })
      // The ancestors come first, since one run's ratings can be thousands of rows.
      for (const { lineage } of line)
        for (const usage of lineage.ratings)
          rows.push({ kind: 'judgement', key: String(rows.length), depth: 0, id: usage.id, usage, of: lineage.run })
      return rows
    })
  }

  static async ofJudgement(shell: Shell, id: string): Promise<void> {
    await new LineagePage(shell, 'Runs that used it', id).fill(async () => {
      const runs = await runsThatUsed(shell.workbench.workspace, id)
      return runs.map((usage, index) => ({ kind: 'run', key: String(index), depth: 0, usage }))
    })
  }

  /** Lists ratings and votes to choose from, newest first. */
  static ofAll(shell: Shell, title: string, judgements: (Rating | Vote)[]): void {
    const rows = judgements.map(({ id }): LineageRow => ({ kind: 'judgement', key: id, depth: 0, id }))
    new LineagePage(shell, title).list.items = rows.reverse()
  }

  /** For the ratings of a reply, past and present, and the votes on it. */
  static async ofReply(shell: Shell, record: SessionRecord, turn: Turn): Promise<void> {
    const asked = JSON.stringify(contextOf(record, turn))
    const found = shell.workbench.workspace.feedback
      .everything()
      .filter((each) =>
        each.kind === 'rating'
          ? each.session === record.id && each.turn === turn.id
          : answersOf(each).some(({ text }) => text === turn.message.content) && JSON.stringify(each.prompt) === asked,
      )
    if (found.length === 0) shell.say('This reply has no rating and no vote, so no run has learned from it.')
    else if (found.length === 1) await LineagePage.ofJudgement(shell, found[0].id)
    else LineagePage.ofAll(shell, "This reply's ratings and votes", found)
  }

  get copied(): Copied {
    const row = this.list.selected
    if (row?.kind === 'checkpoint') return ["the checkpoint's name", `${row.lineage.run}@${row.lineage.step}`]
    return row?.kind === 'run' ? ["the run's name", row.usage.run] : ['the id', row?.id ?? this.subject]
  }

  /** From a rating to its runs, from a run to its lineage, and from a checkpoint to its curves. */
  async follow(): Promise<void> {
    const { shell } = this
    const row = this.list.selected
    if (row?.kind === 'judgement') await LineagePage.ofJudgement(shell, row.id)
    else if (row?.kind === 'run') await LineagePage.ofCheckpoint(shell, row.usage.run)
    else if (row?.lineage.spec) shell.showRun(row.lineage.run, row.lineage.step || undefined)
    else if (row) shell.say(`${row.lineage.run} has been deleted.`)
  }

  private async fill(find: () => Promise<LineageRow[]>): Promise<void> {
    this.isReading = true
    try {
      this.list.items = await find()
    } finally {
      this.isReading = false
    }
  }

  private searchTextOf(row: LineageRow): string {
    if (row.kind !== 'judgement') return row.kind === 'run' ? row.usage.run : row.lineage.run
    const fate = this.fateOf(row.id)
    const marks = `${row.id} ${row.of ?? ''} ${row.usage ? useLabel(row.usage) : ''} ${fateText(fate)}`
    if (!fate) return marks
    const { judgement } = fate
    const replies = answersOf(judgement).map(({ text }) => text)
    return `${marks} ${judgementText(judgement)} ${judgement.by} ${lastAsked(judgement.prompt)} ${replies.join(' ')}`
  }
}
