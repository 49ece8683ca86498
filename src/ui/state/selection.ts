import { Editor } from './editor.ts'
import { clamp, distanceOf, type Move, Scroll } from './scroll.ts'

/** A list with a filter and one selected item. The selection follows its item when the list changes. */
export class Selection<Item> {
  items: Item[] = []
  readonly filter = new Editor()
  readonly scroll = new Scroll()
  private selectedId?: string

  constructor(
    private readonly idOf: (item: Item) => string,
    private readonly searchTextOf: (item: Item) => string,
  ) {}

  get visible(): Item[] {
    const wanted = this.filter.text.toLowerCase()
    return wanted ? this.items.filter((item) => this.searchTextOf(item).toLowerCase().includes(wanted)) : this.items
  }

  get index(): number {
    return Math.max(0, this.visible.map(this.idOf).indexOf(this.selectedId ?? ''))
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
    const item = visible[clamp(index + distanceOf(move, this.scroll.height), 0, visible.length - 1)]
    if (item) this.selectedId = this.idOf(item)
  }
}

/** What keys and borders need from a list of any kind of item. */
export type AnySelection = Pick<Selection<unknown>, 'filter' | 'index' | 'items' | 'visible'>
