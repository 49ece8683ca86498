/** The loop of a trainer that learns from stored rows: batches, the reference's cache, validation and the test. */
import { type NdArray, prefixed } from '../base/arrays.ts'
import type { ExampleRow, Job, LoopExtras, Progress } from '../contracts/index.ts'
import { type BatchData, withBatchData } from './batch-data.ts'
import type { Example, RowEncoding } from './examples.ts'
import { type Encoding, Feed, isUsable, savedFeed } from './feed.ts'
import type { Metrics, Trainee } from './learner.ts'
import type { Objective } from './loss.ts'
import type { DatasetOptions, PairingOptions, ReplyOptions, ValidationOptions } from './options.ts'
import { type RowSource, type Rows, rowsOf } from './rows.ts'
import { Validation } from './validation.ts'

/** Held-out rows, and what the model makes of them now. */
export interface HeldOut<Row = ExampleRow> {
  rows: Row[]
  /** For each row, the score of each of its replies: the head's logit or, with no head, the log-probability. */
  scores: number[][]
  /** The rows that the run learns from, for a baseline. */
  training(): Row[]
}

/** A result on the test split, and the sentence that tells of it. */
export type Tested = { metrics: Record<string, number>; text: string }

export interface DatasetPlan extends Pick<Objective, 'reference' | 'head'> {
  examples: RowSource
  validationRows: number
  batchData?: BatchData
  validate?(heldOut: HeldOut): Metrics
  test?(heldOut: HeldOut): Tested
  /** Opens the run's best checkpoint, so that the test can wait for the end. Without it, each new best is tested. */
  openBest?(): Promise<{ step: number; learner: Trainee } | undefined>
}

type DatasetJob = Job<DatasetOptions & ValidationOptions & PairingOptions & ReplyOptions> & LoopExtras
type RowExample = Example & { row: ExampleRow }

export async function* datasetLoop(job: DatasetJob, plan: DatasetPlan, learner: Trainee): AsyncIterable<Progress> {
  const { options, resumed } = job
  job.onActivity?.({ text: 'Tokenising the examples' })
  const rows = await rowsOf(plan.examples, job, 'train')
  const replies = rows.length > 0 && 'chosen' in rows.read(0) ? 2 : 1
  const encoder = learner.encoding(replies)
  const reference = plan.reference === 'replies' ? referenceCache(job, rows.length, replies) : undefined
  const encoding = encodingOf(rows, encoder, plan, reference)
  const feed = await Feed.open(job, indicesOf(rows), { ...encoding, batchSize: options.batchSize })
  const total =
    job.steps ?? Math.ceil((options.epochs * feed.rows.length) / Math.min(options.batchSize, feed.rows.length))

  async function sampleOf(split: 'validation' | 'test', most: number): Promise<RowExample[]> {
    const all = await rowsOf(plan.examples, job, split)
    return feed.heldOut(indicesOf(all), most, encodingOf(all, encoder, plan))
  }

  const withData = (examples: RowExample[], model: Trainee) =>
    plan.batchData ? withBatchData(examples, plan.batchData, { options, encoder, model }) : examples

  async function measure(examples: RowExample[], model = learner): Promise<HeldOut & { metrics: Metrics }> {
    const measured =
      examples.length > 0 ? await model.evaluate(await withData(examples, model)) : { metrics: {}, scores: [] }
    return { ...measured, rows: examples.map(({ row }) => row), training: () => feed.rows.map(rows.read) }
  }

  const validation = plan.validationRows > 0 ? new Validation(job, total) : undefined
  const heldOut = validation ? await sampleOf('validation', plan.validationRows) : []
  if (validation && heldOut.length === 0 && !job.trainsOnAll)
    job.note('There are no validation rows, so overfitting will go unnoticed.')
  async function validate(): Promise<Metrics> {
    const measured = await measure(heldOut)
    return prefixed('eval_', { ...measured.metrics, ...plan.validate?.(measured) })
  }

  let testRows: RowExample[] | undefined
  let tested = (resumed?.state as { tested?: (Tested & { step: number }) | null } | undefined)?.tested ?? null
  // Scoring has to encode a conversation as training did.
  const info = plan.head === 'reward' ? { maxLength: encoder.limit.tokens, template: options.template } : undefined

  job.onActivity?.({ text: 'Compiling the model, and taking the first step' })
  for (let step = (resumed?.step ?? 0) + 1; step <= total && !validation?.exhausted; step++) {
    const batch = feed.batchAt(step)
    const trained = await learner.step(await withData(batch, learner), step, total)
    const validated = heldOut.length > 0 ? await validation?.after(step, trained.loss, validate) : undefined
    const isLast = step === total || validation?.exhausted
    let measuredOn = validated && heldOut

    // The run's name will stand for its best step.
    const isBest = validation?.state.best?.step === step
    if (plan.test && (plan.openBest ? isLast : isBest || (isLast && !tested))) {
      if (isLast) job.onActivity?.({ text: 'Testing on the held-out rows' })
      const best = isBest ? undefined : await plan.openBest?.()
      testRows ??= await sampleOf('test', 2 * plan.validationRows || Infinity)
      if (testRows.length > 0 || !job.trainsOnAll)
        tested = { ...plan.test(await measure(testRows, best?.learner)), step: best?.step ?? step }
      measuredOn = [...(measuredOn ?? []), ...testRows]
    }
    if (isLast && tested)
      job.note(tested.step < step ? `At step ${tested.step}, the best: ${tested.text}` : tested.text)

    const state = { ...validation?.state, feed: feed.state, ...(plan.test && { tested }) }
    yield {
      step,
      total: isLast ? step : total,
      metrics: { ...trained, ...validated?.metrics, ...(isLast && tested?.metrics), ...feed.metrics },
      selectionScore: validated?.selectionScore,
      trainedOn: batch,
      measuredOn,
      checkpoint: () => learner.checkpoint({ arrays: reference && { reference }, state, info }),
    }
  }
}

function indicesOf({ length }: Rows): number[] {
  return Array.from({ length }, (_, index) => index)
}

/** An example keeps its row and, where there is a `cache`, its place in that. */
function encodingOf(
  rows: Rows,
  { limit, encode, contentOf = (row) => row }: RowEncoding,
  plan: DatasetPlan,
  cache?: NdArray<Float32Array>,
): Encoding<number, RowExample> {
  return {
    limit,
    // It decides which rows are tried before the first step, so it must stay as it was when a stopped run began.
    contentOf: (index) => (plan.examples === 'pairs' ? { row: rows.read(index), index } : contentOf(rows.read(index))),
    encode(index) {
      const row = rows.read(index)
      const example = encode(row)
      if (!isUsable(example)) return example
      const reference = cache?.data.subarray(index * cache.shape[1], (index + 1) * cache.shape[1])
      return { ...example, row, reference }
    },
  }
}

/** The reference never changes, so it reads each reply once. NaN marks one that it has not read yet. */
function referenceCache({ resumed }: Job, rows: number, replies: number): NdArray<Float32Array> {
  // A run that saved no feed cut its rows short, so what it read no longer holds.
  const saved = resumed && savedFeed(resumed) && resumed.arrays?.reference
  return saved || { shape: [rows, replies], data: new Float32Array(rows * replies).fill(Number.NaN) }
}
