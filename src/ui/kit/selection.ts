import { Editor } from './editor.ts'
import { clamp, distanceOf, type Move, Scroll } from './scroll.ts'

/** A list with a filter and one selected item. The selection follows its item when the list changes. */
export class Selection<Item> {
  items: Item[] = []
  readonly filter = new Editor()
  readonly scroll = new Scroll()
  /** For a pane that shows the selected item as lines. It goes back to the top when the selection moves. */
  readonly detailScroll = new Scroll()
  private selectedId?: string
  /** A frame asks many times what is visible and where the selection is, and a list can be long. */
  private found?: { items: Item[]; wanted: string; visible: Item[]; texts?: string[] }
  private foundAt = 0

  constructor(
    private readonly idOf: (item: Item) => string,
    private readonly searchTextOf: (item: Item) => string,
  ) {}

  get visible(): Item[] {
    const wanted = this.filter.text.toLowerCase()
    const { items, found } = this
    if (found?.items === items && found.wanted === wanted) return found.visible
    let texts = found?.items === items ? found.texts : undefined
    if (wanted) texts ??= items.map((item) => this.searchTextOf(item).toLowerCase())
    const visible = wanted ? items.filter((_, index) => texts?.[index].includes(wanted)) : items
    this.found = { items, wanted, visible, texts }
    return visible
  }

  get index(): number {
    const { visible, selectedId, foundAt } = this
    if (selectedId === undefined) return 0
    const isSelected = (item: Item) => this.idOf(item) === selectedId
    if (foundAt < visible.length && isSelected(visible[foundAt])) return foundAt
    this.foundAt = Math.max(0, visible.findIndex(isSelected))
    return this.foundAt
  }

  get selected(): Item | undefined {
    return this.visible[this.index]
  }

  select(id: string): void {
    this.selectedId = id
    if (!this.visible.some((item) => this.idOf(item) === id)) this.filter.set('')
  }

  move(move: Move): void {
    const { visible, index } = this
    this.foundAt = clamp(index + distanceOf(move, this.scroll.height), 0, visible.length - 1)
    if (visible.length > 0) this.selectedId = this.idOf(visible[this.foundAt])
    this.detailScroll.move('first')
  }
}

/** What keys and borders need from a list of any kind of item. */
export type AnySelection = Pick<Selection<unknown>, 'filter' | 'index' | 'items' | 'visible' | 'move' | 'detailScroll'>
