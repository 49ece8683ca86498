/** Documents, and the lists of them that questions have, are known by a hash of what they hold. So each is kept once. */
import { hash } from 'node:crypto'
import type { Document, Json, Row } from '../contracts/index.ts'
import { questionData } from './questions.ts'

/** A document, or a list of documents by their ids. */
export type Entry = ({ id: string } & Document) | { id: string; documents: string[] }

export function isEntry(line: object): boolean {
  const { id, title, text, documents } = line as Record<string, unknown>
  const isText = (value: unknown) => typeof value === 'string'
  return isText(id) && ((isText(title) && isText(text)) || (Array.isArray(documents) && documents.every(isText)))
}

function documentIn({ title, text, outline }: Document): Document {
  return outline ? { title, text, outline } : { title, text }
}

export function hashOf(text: string): string {
  return hash('sha256', text, 'buffer').toString('base64url', 0, 16)
}

/** Hands out each entry the first time that a list of documents needs it. Of the entries it keeps only the ids. */
export class Cataloguer {
  readonly known = new Set<string>()
  private readonly lists = new WeakMap<Document[], string>()

  idOf(documents: Document[], onNew: (entry: Entry) => void): string {
    const add = (entry: Entry) => {
      if (!this.known.has(entry.id)) onNew(entry)
      this.known.add(entry.id)
      return entry.id
    }
    let id = this.lists.get(documents)
    if (id === undefined) {
      const ids = documents.map((each) => add({ id: hashOf(`${each.title}\0${each.text}`), ...documentIn(each) }))
      id = add({ id: hashOf(ids.join()), documents: ids })
      this.lists.set(documents, id)
    }
    return id
  }
}

/** The documents in memory, where equal documents are one object, and so are equal lists. */
export class Library {
  private readonly documents = new Map<string, Document>()
  private readonly lists = new Map<string, Document[]>()
  private readonly cataloguer = new Cataloguer()

  /** A list comes after its documents. If one of those is lost, so is the list. */
  readonly add = (entry: Entry): void => {
    if ('text' in entry) {
      if (!this.documents.has(entry.id)) this.documents.set(entry.id, documentIn(entry))
      return
    }
    const list = entry.documents.flatMap((id) => this.documents.get(id) ?? [])
    if (list.length === entry.documents.length) this.lists.set(entry.id, list)
  }

  list(id: string): Document[] | undefined {
    return this.lists.get(id)
  }

  /** The row, with the documents that earlier rows had in place of its own copies of them. */
  share(row: Row): Row {
    const documents = questionData(row)?.documents
    return documents ? withDocuments(row, this.list(this.cataloguer.idOf(documents, this.add)) ?? documents) : row
  }
}

export function withDocuments(row: Row, documents: Json): Row {
  return row.kind === 'prompt' ? { ...row, data: { ...(row.data as Record<string, Json>), documents } } : row
}
