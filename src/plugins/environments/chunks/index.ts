/** Choose the chunks of some documents that are worth giving to a language model, under a budget. */

import type { Document, Environment, Json, Plugin, Stage, Task } from 'reins'
import { type Shortlist, shortlist } from './candidates.ts'
import { BYTES_PER_TOKEN } from './chunking.ts'
import { corpusOf } from './corpus.ts'
import { leftOutText, outcomeOf } from './display.ts'
import { formats } from './formats/index.ts'
import { type Gold, goldOf, ladder, measure, TOOK_NOTHING, worth } from './gold.ts'
import { type Options, options, SUITS } from './options.ts'
import { sourceOf, tasksOf } from './questions.ts'
import { recipe } from './recipe.ts'
import { BASELINES, SELECTOR } from './selection.ts'
import { converse, openDocuments } from './session.ts'
import { answer, contextsOf, select } from './steps.ts'
import { selectorTrainer } from './training/trainer.ts'
import { writeQuestions } from './writing.ts'

type Asked = { documents: string | Document[] }

const chunks: Environment<Options> = {
  name: 'chunks',
  description: 'Choose the chunks of documents from which a model answers a question',
  options,
  roles: { selector: SELECTOR, answerer: { kind: 'chat' } },
  interactive: true,
  baselines: BASELINES,
  sessionBaseline: 'hybrid',
  metrics: ['evidence_f1', 'recall', 'precision', 'context_tokens'],
  objective: 'evidence_f1',
  measures: ['exact-match', 'bleu', 'rouge1', 'rouge2', 'rougeL'],
  suits: SUITS,
  replies: ({ answer, k, chunkSize, candidates }, isCast) => ({
    selector: { count: candidates },
    answerer: {
      count: Number(answer || isCast('answerer')),
      input: Math.ceil((k * chunkSize) / BYTES_PER_TOKEN),
      contexts: k,
    },
  }),
  tasks: tasksOf,
  writeRows: writeQuestions,
  run(task, stage) {
    if (Object(task.data).documents) return selectOnly(task, task.data as Asked, stage)
    return task.prompt ? playTask(task, stage) : converse(stage)
  },
}

/** `forNothing` is the reward for taking nothing. An episode that was stored without it is replayed as it was played. */
type Prepared = { list: Shortlist; gold: Gold; forNothing?: number }

const prepared = new WeakMap<object, Map<string, Promise<Prepared>>>()

/** Done once for each question, however many episodes it has. A failure is forgotten. */
function prepare(task: Task, { options, models }: Stage<Options>): Promise<Prepared> {
  const source = sourceOf(task)
  const { chunkSize, candidates, embedder } = options
  const key = `${task.id} ${chunkSize} ${candidates} ${embedder}`
  const known = prepared.get(source) ?? new Map<string, Promise<Prepared>>()
  const make = async () => {
    const corpus = corpusOf(source.documents, chunkSize)
    const list = await shortlist(task.prompt, corpus, options, models)
    return { list, gold: goldOf(list.candidates, corpus.chunks, source, task.reference), forNothing: TOOK_NOTHING }
  }
  const making = known.get(key) ?? make()
  prepared.set(source, known.set(key, making))
  making.catch(() => known.delete(key))
  return making
}

async function playTask(task: Task, stage: Stage<Options>): Promise<Json> {
  const { list, gold, forNothing } = await stage.effect('candidates', () => prepare(task, stage))
  const { candidates } = list
  const { reward, tokenCost } = stage.options
  const selection = await select(list, stage, (place, before) => {
    const gain = worth(gold, candidates, [...before, place], tokenCost) - worth(gold, candidates, before, tokenCost)
    stage.reward('selector', reward === 'ladder' ? ladder(candidates[place].similarity) : gain)
  })
  if (forNothing && selection.taken.length === 0 && candidates.some((_, place) => selection.fits(place)))
    stage.reward('selector', forNothing)
  stage.show(() => outcomeOf(task.prompt, selection, list.chunks, gold))
  if (stage.options.answer || (await stage.effect('answers', () => stage.isCast('answerer'))))
    await answer(task.prompt, selection, stage)
  return {
    ...measure(gold, candidates, selection.taken),
    context_tokens: selection.tokens,
    contexts: contextsOf(selection),
  }
}

/** A task that brings its documents, or names their folder, is only selected for. `reins select` plays these. */
async function selectOnly({ prompt }: Task, { documents }: Asked, stage: Stage<Options>): Promise<Json> {
  const opened = typeof documents === 'string' ? await openDocuments(stage, documents) : { documents, leftOut: [] }
  if (opened.leftOut.length > 0) stage.warn(leftOutText(opened.leftOut))
  const corpus = corpusOf(opened.documents, stage.options.chunkSize)
  const { taken, candidates } = await select(await shortlist(prompt, corpus, stage.options, stage.models), stage)
  return taken.map((place) => {
    const { file = null, line = null, page, title, text, document } = candidates[place]
    return { file, line, ...(page && { page }), title, text, ...(typeof documents !== 'string' && { index: document }) }
  })
}

export default {
  name: 'chunks',
  environments: [chunks],
  trainers: [selectorTrainer],
  recipes: { crag: recipe },
  formats,
} satisfies Plugin
