/** A model writes questions about the user's documents. Each has the chunk that it was written from as its evidence. */
import { type Environment, type PromptRow, Random, seedFrom } from 'reins'
import { wordsOf } from '../../shared/words.ts'
import { type Chunk, chunksOf, withTitle } from './chunking.ts'
import type { Options } from './options.ts'
import { termsOf } from './words.ts'

const SYSTEM = `You write search questions. Given a passage, write one short question that it answers, as someone who has \
not seen it would ask. Use your own words, name the subject, and write in the passage's language. Reply with the question alone.`

/** A shorter chunk seldom answers anything. */
const LEAST_TERMS = 8
/** So many words in a row from the passage make a copy, and so does this share of a question's pairs of words. */
const COPIED = { run: 7, pairs: 0.75 }
const AT_ONCE = 8
/** It stops after this many passages for each question that was asked for. */
const MOST_TRIES = 3
const NEEDS_PASSAGE = /\b(the|this) (passage|text|excerpt|paragraph|snippet|author)\b/i

export const writeQuestions: Environment<Options>['writeRows'] = async function* (request) {
  const { options, folder, count, earlier, seed, model, ask, drop } = request
  const { documents } = folder
  const usable = chunksOf(documents, options.chunkSize).filter(({ text }) => termsOf(text).length >= LEAST_TERMS)
  const chunks = new Random(seedFrom(seed, 'questions')).shuffled(usable).slice(0, MOST_TRIES * count)
  const asked = new Set(earlier.map(({ prompt }) => wordsOf(prompt.at(-1)?.content ?? '').join(' ')))
  const total = asked.size + count
  while (chunks.length > 0 && asked.size < total) {
    const batch = chunks.splice(0, Math.min(AT_ONCE, total - asked.size))
    const replies = await Promise.all(
      batch.map((chunk) => ask(SYSTEM, `Passage:\n\n${withTitle(chunk)}\n\nWrite the question.`)),
    )
    for (const [at, { document, start, end }] of batch.entries()) {
      const content = questionIn(replies[at])
      const words = wordsOf(content).join(' ')
      const fault = asked.has(words) ? 'repeated another' : faultOf(content, batch[at])
      if (fault) {
        drop(fault)
        continue
      }
      asked.add(words)
      const data = { documents, evidence: [{ document, start, end }], writtenBy: model }
      yield { kind: 'prompt', prompt: [{ role: 'user', content }], data } satisfies PromptRow
    }
  }
}

/** The first line that ends in a question mark, without a label, a number or quotes before it. */
function questionIn(reply: string): string {
  const line = reply.split('\n').find((each) => /[?？؟][\s"”*]*$/.test(each.slice(-20))) ?? ''
  const plain = line.slice(0, 500).replaceAll('**', '')
  return plain
    .replace(/^\s*(\d+[.)]|[-*])?\s*(question|q)?\s*:/i, '')
    .replace(/^\s*(\d+[.)]|[-*]) /, '')
    .trim()
    .replace(/^["“](.*)["”]$/, '$1')
}

function faultOf(question: string, chunk: Chunk): string | undefined {
  const words = wordsOf(question)
  if (words.length < 3) return 'gave no question'
  if (NEEDS_PASSAGE.test(question)) return 'made no sense without their passage'
  const passage = ` ${wordsOf(chunk.text).join(' ')} `
  const runsOf = (length: number) =>
    words.slice(length - 1).map((_, at) => passage.includes(` ${words.slice(at, at + length).join(' ')} `))
  const pairs = runsOf(2)
  if (runsOf(COPIED.run).includes(true) || pairs.filter(Boolean).length >= COPIED.pairs * pairs.length)
    return 'copied their passage'
}
