/** A person asks questions about their documents. Each stands alone, and is asked of all of them. */
import { type Document, type Json, type Stage, UserError } from 'reins'
import { type Shortlist, shortlist } from './candidates.ts'
import { withTitle } from './chunking.ts'
import { corpusOf } from './corpus.ts'
import { itemOf, keyOf, outcomeOf, welcomeOf } from './display.ts'
import { NO_EMBEDDER, type Options } from './options.ts'
import { questionsIn, starterRows } from './questions.ts'
import { answer, select } from './steps.ts'

/** Looks for chunks that the last question's candidates lack. */
const FIND = /^\/find(?:\s+|$)/
const MOST_FOUND = 6

/** The effect of a search. `list` has the question's candidates and all that was found for it, and `found` the keys of the latest. */
export type Search = { list: Shortlist; found: string[] }

type Opened = { documents: Document[]; examples: string[]; leftOut: string[] }

/** A folder, the documents of a dataset, or with no name the starter set's. */
export async function openDocuments(stage: Stage<Options>, name: string): Promise<Opened> {
  const folder = name ? await stage.folder(name) : undefined
  if (folder) return { ...folder, examples: [] }
  const questions = questionsIn(name ? await stage.rows(name) : starterRows())
  const all = [...new Set(questions.map(({ source }) => source.documents))].flat()
  const documents = [...new Map(all.map((document) => [withTitle(document), document])).values()]
  if (documents.length === 0) throw new UserError(`${name} has no documents. Choose another dataset.`)
  const examples = [0, 0.3, 0.9].map((share) => questions[Math.floor(share * questions.length)].prompt)
  return { documents, examples: [...new Set(examples)], leftOut: [] }
}

export async function converse(stage: Stage<Options>): Promise<Json> {
  const { options, models } = stage
  let opened: Opened | undefined
  /** A folder is looked at again each time, since its files may have changed. */
  async function open() {
    if (!opened?.examples.length) opened = await openDocuments(stage, options.corpus)
    return { ...opened, corpus: corpusOf(opened.documents, options.chunkSize) }
  }

  // A replay that nobody watches needs no documents.
  let isWatched = false
  stage.show(() => {
    isWatched = true
    return []
  })
  if (isWatched) {
    const { documents, examples, leftOut, corpus } = await open()
    stage.show(() => welcomeOf(documents.length, examples, leftOut))
    // It is embedded while the person types. If that fails, their question meets the same error.
    if (options.corpus && options.embedder !== NO_EMBEDDER) corpus.embedded(options.embedder, models).catch(() => {})
  }

  async function search(words: string, question: string, { candidates }: Shortlist): Promise<Search> {
    const { corpus } = await open()
    const shown = new Set(candidates.map(keyOf))
    const places = new Map(corpus.chunks.map((chunk, place) => [keyOf(chunk), place]))
    const hits = await shortlist(words, corpus, { ...options, candidates: shown.size + MOST_FOUND }, models)
    const found = hits.candidates
      .map(keyOf)
      .filter((key) => !shown.has(key))
      .slice(0, MOST_FOUND)
    const added = [...shown, ...found].flatMap((key) => places.get(key) ?? [])
    return { list: await shortlist(question, corpus, options, models, added), found }
  }

  let last: { question: string; list: Shortlist } | undefined
  for (let typed = await stage.ask(); typed !== null; typed = await stage.ask()) {
    const text = typed
    stage.show(() => [])
    if (!FIND.test(text)) {
      const list = await stage.effect('candidates', async () => shortlist(text, (await open()).corpus, options, models))
      const selection = await select(list, stage)
      stage.show(() => [])
      stage.note(outcomeOf(text, selection, list.chunks))
      last = { question: text, list }
      await answer(text, selection, stage)
      continue
    }
    const words = text.replace(FIND, '')
    if (!last || !words) {
      stage.note([{ kind: 'text', text: 'Ask a question, then type /find and some words of a chunk that it missed.' }])
      continue
    }
    const { question, list: before } = last
    const { list, found } = await stage.effect('search', () => search(words, question, before))
    last.list = list
    const chunks = found.toReversed().flatMap((key) => list.candidates.find((each) => keyOf(each) === key) ?? [])
    const advice = chunks.length > 0 ? 'Rate one as good to add it to the evidence.' : 'Every chunk is listed above.'
    stage.note([...chunks.map((chunk) => itemOf(chunk, question, false)), { kind: 'text', text: advice }])
  }
  return null
}
