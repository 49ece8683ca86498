import type { Row } from '../../core/contracts/index.ts'
import { editRow } from '../../core/data/edit-row.ts'
import { isUnchecked } from '../../core/data/questions.ts'
import { StoredDataset } from '../../core/data/stored.ts'
import type { Shell } from '../shell/shell.ts'

type Done = { row: Row; undo?: () => Promise<void> }

/** Goes through the questions that a model wrote for a dataset, to keep or drop each. */
export class QuestionCheck {
  /** Absent until the rows have been read. */
  left?: Row[]
  private rows: Row[] = []
  private readonly dropped = new Set<Row>()
  private readonly done: Done[] = []
  /** The screen moves on at once, and the changes reach the disk in order. */
  private writing: Promise<unknown> = Promise.resolve()

  constructor(
    private readonly shell: Shell,
    readonly name: string,
  ) {
    this.write(() => this.read())
  }

  get current(): Row | undefined {
    return this.left?.[0]
  }

  get canUndo(): boolean {
    return this.done.length > 0
  }

  decide(keeps: boolean): void {
    const row = this.left?.shift()
    if (!row) return
    const position = this.rows.filter((each) => !this.dropped.has(each)).indexOf(row)
    if (!keeps) this.dropped.add(row)
    const done: Done = { row }
    this.done.push(done)
    const change = keeps && { fields: {}, data: { isChecked: true } }
    this.write(async () => {
      done.undo = await editRow(this.shell.workbench.workspace, this.name, { position, was: row, ...change })
      this.shell.say(keeps ? 'The last question is kept.' : 'The last question is dropped.')
    })
  }

  skip(): void {
    this.left?.push(...this.left.splice(0, 1))
  }

  undo(): void {
    const done = this.done.pop()
    if (!done) return
    this.dropped.delete(done.row)
    this.left?.unshift(done.row)
    this.write(async () => done.undo?.())
  }

  private async read(): Promise<void> {
    this.rows = (await new StoredDataset(this.shell.workbench.workspace, this.name).load()).rows
    this.left = this.rows.filter(isUnchecked)
    this.dropped.clear()
    this.done.length = 0
  }

  /** After a failure the dataset is read again, so that the screen says what the disk does. */
  private write(work: () => Promise<void>): void {
    const next = this.writing.then(work)
    this.writing = next.catch(() => this.read()).catch(() => {})
    this.shell.attempt(() => next)
    void this.writing.then(() => this.shell.host.changed())
  }
}
