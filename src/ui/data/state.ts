import type { Row } from '../../core/contracts/index.ts'
import { deleteDataset } from '../../core/data/catalog.ts'
import { editRow } from '../../core/data/edit-row.ts'
import { FEEDBACK, partsOf } from '../../core/data/names.ts'
import { storedNames } from '../../core/data/stored.ts'
import { listRuns, RunFolder, readableSpec } from '../../core/store/runs/folder.ts'
import { statusOf } from '../../core/store/runs/status.ts'
import type { Move } from '../kit/scroll.ts'
import { Selection } from '../kit/selection.ts'
import type { Copied, Shell, Tab } from '../shell/shell.ts'
import { counted } from '../text/format.ts'
import { importForm } from './import-form.ts'
import { rowForm } from './row-form.ts'
import { rowLines } from './row-text.ts'
import { RowList } from './rows.ts'

/** The datasets, and the rows of the selected one. */
export class DataTab implements Tab {
  readonly list = new Selection<string>(String, String)
  focus: Tab['focus'] = 'list'
  /** The fixes and drops that were made in this window. */
  private edits: { name: string; what: string; undo(): Promise<void> }[] = []
  private opened?: RowList

  constructor(readonly shell: Shell) {}

  /** They are read when they are first asked for. */
  get rows(): RowList {
    const name = this.list.selected ?? FEEDBACK
    if (this.opened?.name === name) return this.opened
    this.opened?.close()
    const rows = new RowList(this.shell, name)
    this.opened = rows
    this.shell.attempt(() => rows.read())
    return rows
  }

  get isFeedback(): boolean {
    return (this.list.selected ?? FEEDBACK) === FEEDBACK
  }

  get lastEdit(): DataTab['edits'][number] | undefined {
    return this.edits.findLast(({ name }) => name === this.list.selected)
  }

  get copied(): Copied {
    return this.focus === 'list'
      ? ["the dataset's name", this.list.selected]
      : ['the row', JSON.stringify(this.rows.row)]
  }

  enter(): void {
    this.list.items = [FEEDBACK, ...storedNames(this.shell.workbench.workspace)]
    this.shell.attempt(() => this.opened?.readIfChanged())
  }

  moveInDetail(move: Move): void {
    this.rows.move(move)
  }

  openImport(): void {
    this.shell.openForm(importForm(this.shell, (name) => this.list.select(name)))
  }

  search(): void {
    this.focus = 'detail'
    this.shell.mode = { kind: 'filter', editor: this.rows.filter, examples: 'any text in a row, or split:test' }
  }

  showRow(): void {
    const { row, title } = this.selection
    if (row) this.shell.showResults(title, (width) => rowLines(row, width))
  }

  openFix(): void {
    const { row, title } = this.selection
    if (row) this.shell.openForm(rowForm(`Fix ${title}`, row, this.changer('fixed')))
  }

  askToDrop(): void {
    const { shell } = this
    const { row, title } = this.selection
    const { sources = [] } = row ?? {}
    const retract = () => {
      for (const id of sources) shell.workbench.workspace.feedback.undo(id)
      this.enter()
    }
    const drop = this.changer('dropped')
    if (this.isFeedback)
      shell.ask(
        `Take back the ${counted(sources.length, 'rating or vote', 'ratings or votes')} behind ${title}?`,
        'take back',
        retract,
      )
    else shell.ask(`Drop ${title}?`, 'drop', () => drop())
  }

  askToDelete(): void {
    const { shell, rows } = this
    shell.ask(`Delete the dataset ${rows.name}? The files that it came from stay.`, 'delete', () => {
      deleteDataset(shell.workbench.workspace, rows.name)
      this.edits = this.edits.filter(({ name }) => name !== rows.name)
      this.close()
      this.enter()
    })
  }

  async undo(): Promise<void> {
    const { lastEdit, rows, shell } = this
    if (!lastEdit) return
    this.edits = this.edits.filter((edit) => edit !== lastEdit)
    await lastEdit.undo().catch((error) => {
      // It holds the only copy of the row.
      this.edits.push(lastEdit)
      throw error
    })
    await rows.read()
    shell.say(`${lastEdit.what} is as it was.`)
  }

  close(): void {
    this.opened?.close()
    this.opened = undefined
  }

  private get selection(): { row?: Row; title: string } {
    const { row, selected = 0, name } = this.rows
    return { row, title: `row ${selected + 1} of ${name}` }
  }

  /** For the row that is selected now. */
  private changer(done: 'fixed' | 'dropped'): (fields?: Partial<Row>) => Promise<void> {
    const { shell, rows } = this
    const { workspace, onActivity } = shell.workbench
    const { name, row: was, selected: position = 0 } = rows
    const what = `Row ${position + 1}`
    const isHalted = (run: string) =>
      partsOf(readableSpec(workspace, run)?.data).includes(name) && statusOf(new RunFolder(workspace, run)) !== 'done'
    return async (fields) => {
      if (!was) return
      const undo = await shell.announce(`Saving ${name}`, () =>
        editRow(workspace, name, { position, was, fields }, { onActivity }),
      )
      this.edits.push({ name, what, undo })
      await rows.read()
      const halted = listRuns(workspace).filter(isHalted)
      const warning = halted.length > 0 ? ` Until then, ${halted.join(' and ')} cannot be resumed.` : ''
      shell.say(`${what} is ${done}. Press z to undo that.${warning}`)
    }
  }
}
