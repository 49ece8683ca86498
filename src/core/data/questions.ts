/** Questions that come with documents to answer them from. They are prompt rows, with the rest in `data`. */
import type { Document, QuestionData, Row } from '../contracts/index.ts'

/** A row's documents and evidence, if it is a question that has them. */
export function questionData(row: Row): QuestionData | undefined {
  const data = row.kind === 'prompt' ? (row.data as Partial<QuestionData> | null | undefined) : undefined
  return Array.isArray(data?.documents) ? (data as QuestionData) : undefined
}

/** A model wrote it, and nobody has kept it yet. The row may be without its documents. */
export function isUnchecked(row: Row): boolean {
  const { writtenBy, isChecked }: Partial<QuestionData> = Object(row.kind === 'prompt' && row.data)
  return writtenBy !== undefined && !isChecked
}

/** The text of each piece of evidence, under the name of its file. */
export function evidenceIn(row: Row): Document[] {
  const { documents = [], evidence = [] } = questionData(row) ?? {}
  return evidence.map(({ document, start, end }) => {
    const { title, text, outline } = documents[document]
    return { title: outline?.file ?? title, text: text.slice(start, end) }
  })
}

export interface QuestionSummary {
  /** How many different ones. */
  documents: number
  documentsPerQuestion: number
  charactersPerQuestion: number
  withAnswer: number
  withEvidence: number
  /** How many questions each has, most first. */
  domains: [string, number][]
}

/** Nothing if no row is a question. */
export function summariseQuestions(
  rows: Row[],
  lengthOf = ({ text }: Document) => text.length,
): QuestionSummary | undefined {
  const questions = rows.flatMap((row) => questionData(row) ?? [])
  if (questions.length === 0) return undefined
  const mean = (of: (documents: Document[]) => number) =>
    questions.reduce((sum, { documents }) => sum + of(documents), 0) / questions.length
  const domains = new Map<string, number>()
  for (const { domain } of questions) if (domain) domains.set(domain, (domains.get(domain) ?? 0) + 1)
  return {
    documents: new Set([...new Set(questions.map(({ documents }) => documents))].flat()).size,
    documentsPerQuestion: mean((documents) => documents.length),
    charactersPerQuestion: mean((documents) => documents.reduce((sum, document) => sum + lengthOf(document), 0)),
    withAnswer: rows.filter((row) => questionData(row) && 'reference' in row).length,
    withEvidence: questions.filter(({ evidence }) => evidence).length,
    domains: [...domains].sort(([, one], [, other]) => other - one),
  }
}
