/** The layouts of questions that come with documents. */
import { BadRow, type DataRecord, type Document, type Evidence, type Format } from 'reins'
import { z } from 'zod'
import { folderQuestions } from './folder.ts'
import { hotpotQa } from './hotpot-qa.ts'
import { answersOf, entriesOf, isObject, questionRow } from './row.ts'
import { squadArticles, squadQuestions } from './squad.ts'

const SPAN = ['document', 'start', 'end']

const offset = z.int().min(0)
const Outline = z.strictObject({
  file: z.string().optional(),
  lines: z.array(offset).optional(),
  pages: z.array(offset).optional(),
  headings: z.array(z.object({ start: offset, end: offset, level: z.int() })).optional(),
  code: z.array(z.object({ start: offset, end: offset })).optional(),
})

/** A question with the web pages that a search found for it. No passage is marked as evidence. */
const crag: Format = {
  name: 'CRAG',
  needs: ['prompt', 'search_results'],
  optional: ['reference', 'alternatives', 'domain'],
  read(record) {
    const pages = entriesOf(record, 'search_results', ['page_name', 'page_result', 'page_snippet']).map(pageOf)
    // A search often finds one page several times.
    const documents = pages.filter(({ text }, index) => text && pages.findIndex((page) => page.text === text) === index)
    return questionRow(record, answersOf(record), { documents })
  },
}

/** This is also how every export writes questions. */
const ownQuestions: Format = {
  name: 'questions with documents',
  needs: ['prompt', 'documents'],
  optional: ['reference', 'alternatives', 'evidence', 'domain', 'written_by', 'checked'],
  before: 'prompts',
  read(record) {
    const documents = [record.nested('documents') ?? []].flat().map((each) => documentOf(each, record))
    const spans = record.has('evidence') ? entriesOf(record, 'evidence', SPAN) : []
    const row = questionRow(record, answersOf(record), {
      documents,
      evidence: spans.map((span) => spanOf(span, documents)),
    })
    if (!record.has('written_by')) return row
    const isChecked = record.has('checked') && record.score('checked') === 1
    return {
      ...row,
      data: { ...Object(row.data), writtenBy: record.text('written_by'), ...(isChecked && { isChecked }) },
    }
  },
}

/** Reins joins a BEIR folder's files into these records. It marks whole documents, and every question has them all. */
const beir: Format = {
  name: 'BEIR',
  needs: ['prompt', 'corpus', 'relevant'],
  optional: ['reference'],
  accepts: ({ fields: { corpus, relevant } }) =>
    Array.isArray(corpus) && Array.isArray(relevant) && relevant.every((at) => typeof corpus[at]?.text === 'string'),
  read(record) {
    if (!beir.accepts?.(record)) throw new BadRow('"relevant" is not a list of positions in its "corpus"')
    const { corpus: documents, relevant } = record.fields as { corpus: Document[]; relevant: number[] }
    const evidence = relevant.map((document) => ({ document, start: 0, end: documents[document].text.length }))
    return questionRow(record, answersOf(record), { documents, evidence })
  },
}

export const formats = [beir, squadArticles, squadQuestions, hotpotQa, crag, ownQuestions, folderQuestions]

/** The snippet stands in for a page that could not be fetched, or that only a script would have filled. */
function pageOf(result: DataRecord): Document {
  const [name, page, snippet] = Object.keys(result.fields).map((field) => result.html(field))
  return { title: name.text || page.title, text: page.text || snippet.text }
}

function documentOf(value: unknown, record: DataRecord): Document {
  const { title, text, outline } = isObject(value) ? value : { title: '', text: value, outline: undefined }
  if (typeof text !== 'string') throw new BadRow('"documents" is not a list of texts, or of title and text')
  // Another tool's `outline` may be anything.
  const { data } = Outline.safeParse(outline ? record.of({ outline }).nested('outline') : undefined)
  return { title: String(title ?? ''), text, ...(data && { outline: data }) }
}

function spanOf(span: DataRecord, documents: Document[]): Evidence {
  const [document, start, end] = SPAN.map((field) => (span.has(field) ? span.number(field) : Number.NaN))
  if (
    ![document, start, end].every(Number.isInteger) ||
    !(start >= 0 && start < end && end <= documents[document]?.text.length)
  )
    throw new BadRow('"evidence" is not a list of document, start and end within its documents')
  return { document, start, end }
}
